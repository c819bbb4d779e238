"""A class that adds to the builder of the one in `mixin_user.py`."""


class Searching:
    def add_search(self):
        self.builder.add_node("search", lambda state: {"notes": "None"})  # warning: dropped-write
