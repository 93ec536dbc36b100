from .table import Table as Table
from .learners.ratings_estimator import KernelRatings as KernelRatings
from .audio.decode import load as load
from .audio.errors import AudioError as AudioError
from .audio.mfcc import mfcc as mfcc
from .learners.kglm_estimator import PairwiseKGLM as PairwiseKGLM
