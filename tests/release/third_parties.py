"""A connector's provider and the routes' target, at one address on loopback."""

from contextlib import contextmanager

from tests.targets import serving


@contextmanager
def third_parties(provider, inbox):
    def answer(request):
        return (provider if request.path in ("/data", "/token") else inbox).answer(request)

    with serving(answer) as url:
        provider.url = inbox.url = url
        yield url.removeprefix("http://")
