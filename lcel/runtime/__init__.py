"""Operations, and the ways to derive them: plans, redirects, guards, batches and runs."""
