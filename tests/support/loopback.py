import sys
from http.server import ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A client may hang up at any time, and the traceback could land in a later test's output."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
