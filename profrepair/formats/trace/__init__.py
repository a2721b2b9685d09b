"""Chrome Trace Event JSON, as PyTorch, JAX, TensorFlow, rocprof, TAU, Horovod and viztracer write it."""

from profrepair.formats.trace.format import Trace

FORMATS = (Trace(),)
