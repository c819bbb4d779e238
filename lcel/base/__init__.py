"""What a call carries: configs, chunks and handlers."""
