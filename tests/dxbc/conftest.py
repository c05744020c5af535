import pytest


@pytest.fixture(params=["vulkan", "opengl"])
def on(request):
    return request.param
