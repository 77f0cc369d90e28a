from .newton import solve
