"""The relations that hold among the numbers of a healthy report. Each function says what breaks them, if anything."""

from profrepair.formats.acc_time.records import Region, Routine, Timing


def fault_of_timing(timing: Timing, count: int) -> str | None:
    total, maximum, minimum, average, _ = timing
    if not count:
        return f"its count is 0, but its total is {total:,}" if total else None
    if not minimum <= average <= maximum:
        return f"avg={average:,} is not between min={minimum:,} and max={maximum:,}"
    if average != total // count:
        return f"avg={average:,}, but total={total:,} divided by {count:,} is {total // count:,}"
    if not maximum + (count - 1) * minimum <= total <= minimum + (count - 1) * maximum:
        return f"no {count:,} times with min={minimum:,} and max={maximum:,} add up to total={total:,}"
    return None


def fault_of_old_region(region: Region) -> str | None:
    total, init, inside = (region.times.get(name) for name in ("total", "init", "region"))
    if total is not None and init is not None and inside is not None and total != init + inside:
        return f"total={total:,} is not init={init:,} plus region={inside:,}"
    if inside is not None and region.without_init and region.without_init.total != inside:
        return f"region={inside:,}, but the total without init is {region.without_init.total:,}"
    parts = (region.times.get("kernels") or 0) + (region.times.get("data") or 0)
    if inside is not None and parts > inside:
        return f"kernels and data take {parts:,} µs, which is more than region={inside:,}"
    return None


def fault_of_sums(routine: Routine) -> tuple[int, str] | None:
    """A line of the log, and how the total there differs from the times under it."""
    if not routine.is_old:
        parts = sum(operation.device.total for operation in routine.operations() if operation.device)
        if routine.total is None:
            return routine.at, f"{routine.name} has no time(us) line"
        if routine.total != parts:
            return routine.at, f"{routine.name} took {routine.total:,} µs, but the times under it add up to {parts:,}"
        return None if routine.regions else (routine.at, f"{routine.name} has no region")
    for region in routine.regions:
        place = f"the region at {routine.name}:{region.line}"
        parts = sum(operation.device.total for operation in region.operations if operation.device)
        has_first_line = region.times.keys() & {"total", "init"}
        if not has_first_line or (region.times.get("region") is not None and not region.without_init):
            return region.at, f"{place} lacks a line of its times"
        if (kernels := region.times.get("kernels") or 0) != parts:
            return region.at, f"the kernels of {place} took {kernels:,} µs, but those listed add up to {parts:,}"
    return None


def may_be_cut(routine: Routine) -> bool:
    """Could further lines make its sums right? Not if its parts exceed it, or a line before the last is missing."""
    operations = list(routine.operations())
    parts = sum(operation.device.total for operation in operations if operation.device)
    if routine.total is None:
        return routine.is_old or not routine.regions
    return parts <= routine.total and all(operation.device or operation.elapsed for operation in operations[:-1])
