"""An S3-compatible server on loopback, which counts the bytes of objects that it serves."""

import threading

import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class LocalS3:
    def __enter__(self):
        self.served_bytes, self._moto = 0, DomainDispatcherApplication(create_backend_app)
        self._server = make_server("127.0.0.1", 0, self._count, threaded=True, request_handler=_Quiet)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._endpoint = f"http://127.0.0.1:{self._server.server_port}"
        self.files = s3fs.S3FileSystem(
            key="dummy", secret="dummy", endpoint_url=self._endpoint, client_kwargs={"region_name": "us-east-1"}
        )
        self.files.call_s3("create_bucket", Bucket="lake")
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _count(self, request, respond):
        body = b"".join(self._moto(request, respond))
        self.served_bytes += 0 if request["QUERY_STRING"] else len(body)
        return [body]

    def source(self, folder, secret='"dummy"'):
        return (
            f'[[sources]]\nname = "lake"\nevent_logs = "s3://{folder}"\n[sources.storage_options]\nkey = "dummy"\n'
            f'secret = {secret}\nendpoint_url = "{self._endpoint}"\nclient_kwargs.region_name = "us-east-1"'
        )
