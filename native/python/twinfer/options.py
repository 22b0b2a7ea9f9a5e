"""The options of a session and of a run."""

from dataclasses import dataclass, field
from enum import IntEnum

from .errors import error_for


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(kw_only=True, slots=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    """Threads for one run, the caller's included. Zero takes one for each available core."""
    reproducible: bool = False
    """Use unfused arithmetic, whose bits are the same on every target."""
    half: bool = False
    """Multiply in float16. It is fast from ARMv8.2 on, and gives the same bits slowly elsewhere."""
    seed: int | None = None
    """Makes random operators draw the same numbers in the session's nth run, on every target."""
    winograd: bool = True
    """False keeps convolutions' weights at the file's size, at some speed. It changes bits."""
    memory_limit: int = 0
    """The most bytes that the session may have alive. Zero is no limit."""
    time_limit_ms: int = 0
    """For loading, and for each run. Zero is no limit."""

    # These are onnxruntime's, and have no effect.
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = ""
    optimized_model_filepath: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    free_dimensions: dict[str, int] = field(default_factory=dict)
    """The sizes that `get_inputs` and `get_outputs` show in place of these names."""
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.free_dimensions[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


@dataclass(kw_only=True, slots=True)
class RunOptions:
    terminate: bool = False
    """Set it, from any thread, to stop the runs that have these options."""

    # These are onnxruntime's, and have no effect.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        """It has no effect."""

    def raise_if_terminated(self) -> None:
        if self.terminate:
            raise error_for("cancelled", "the run was cancelled")
