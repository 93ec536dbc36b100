"""A real nginx with TLS, on the loopback address."""

import socket
import subprocess
import time
from contextlib import contextmanager

CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
SETTINGS = """
daemon off;
master_process off;
pid nginx.pid;
error_log error.log;
events {{ worker_connections 2048; }}
http {{
    access_log access.log;
    {temporary}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location = /complete {{
            access_log off;
            default_type text/html;
            return 200 '<link rel=icon href=data:,>$args';
        }}
        {block}
    }}
}}
"""


@contextmanager
def proxying(block, folder):
    """Yields the address, and the folder with the logs. /complete stands in for a recruiting site's last page."""
    command = [*CERTIFICATE.split(), "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = " ".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(SETTINGS.format(port=port, block=block, temporary=temporary))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as server:
        try:
            while server.poll() is None and not (folder / "nginx.pid").exists():  # written once it listens
                time.sleep(0.02)
            assert server.poll() is None, (folder / "error.log").read_text()
            yield f"https://127.0.0.1:{port}", folder
        finally:
            server.kill()
