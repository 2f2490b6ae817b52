"""The examples that no test runs, and why."""

# For each page: how a command or a block begins, and the reason.
NOT_RUN = {
    "README.md": {
        ("scripts/up",): "installs system packages, and takes the default home and ports",
    },
    "docs/benchmarks.md": {
        ("uv sync", "python -m tests.bench"): "downloads packages, and needs an idle machine",
    },
    "docs/deploying.md": {
        ("mkdir tls", "printf 'ARRIVALS_DOMAIN", "docker compose"): "needs a Docker engine",
        ("ip link", "ip address", "wg set"): "changes the machine's network, and needs two hosts",
    },
    "docs/home-server.md": {
        ("apt-get", "useradd", "python3 -m venv /opt", "cp deploy/", "systemctl", "/opt/arrivals/"): "installs a system service as root",
        ("arrivals.example {",): "Caddy needs a public name to get its certificate",
    },
}  # fmt: skip


def is_excused(page, step):
    return any(step.startswith(beginnings) for beginnings in NOT_RUN.get(page, ()))
