import pytest

from profrepair import ProfrepairError
from profrepair.workload.choices import Launch, Timing
from profrepair.workload.cpu import Cpu
from profrepair.workload.gpu import open_gpu


@pytest.fixture(scope="session")
def needs_gpu():
    try:
        with open_gpu(Launch.PGI, Timing.EVENTS):
            pass
    except ProfrepairError as error:
        pytest.skip(f"no GPU to run on: {str(error).partition('. ')[0]}")


@pytest.fixture(params=["cpu", *Launch])
def device(request):
    if request.param == "cpu":
        yield Cpu()
        return
    request.getfixturevalue("needs_gpu")
    with open_gpu(request.param, None) as gpu:
        yield gpu
