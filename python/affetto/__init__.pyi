from .table import Table as Table
from .learners.ratings_estimator import KernelRatings as KernelRatings
