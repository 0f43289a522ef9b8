"""`spark-analyzer web`: serves the pages."""

import uvicorn

from ..home import Home
from ..pages.app import create_app
from ..pages.site import Site
from .listening import is_loopback, listening, url_of
from .output import print_warning, say


def web_command(home: Home, host: str, port: int) -> None:
    site = Site(home)
    if not is_loopback(host):
        header = site.book().settings.web.user_header
        forging = (
            f" Anyone who reaches the port can send {header} and mute, so let only your proxy in." if header else ""
        )
        print_warning(f"--host {host} opens the pages to the network, and they have no login of their own.{forging}")
    if not home.published_file.exists():
        print_warning(f"{home.path} holds no runs yet. The pages show them once `run` or `serve` has analysed some")
    with listening(host, port, "--port") as socket:
        say(f"The pages are at {url_of(host, port)}/ (Ctrl-C stops them)", "bold")
        uvicorn.Server(uvicorn.Config(create_app(site), log_level="warning", server_header=False)).run([socket])
