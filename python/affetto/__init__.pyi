from .table import Table as Table
from .learners.ratings_estimator import KernelRatings as KernelRatings
from .audio.decode import load as load
from .audio.errors import AudioError as AudioError
from .audio.mfcc import mfcc as mfcc
from .learners.kglm_estimator import PairwiseKGLM as PairwiseKGLM
from .learners.leave_out import leave_one_excerpt_out as leave_one_excerpt_out
from .datasets.labels import read_labels as read_labels
