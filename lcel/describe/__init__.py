"""Functions over shapes: types, schemas, structure and drawings."""

from lcel.describe import schemas as schemas
from lcel.describe import sketch as sketch
from lcel.describe import specs as specs
from lcel.describe import structure as structure
from lcel.describe import types as types
from lcel.describe.graph import Graph
from lcel.describe.parts import Edge, Node

__all__ = ["Edge", "Graph", "Node"]
