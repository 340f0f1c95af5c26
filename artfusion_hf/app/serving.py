"""How every page is served."""

from typing import Any

import gradio as gr

MAX_UPLOAD_BYTES = 200 * 2**20
_STYLE = ".gradio-container { width: 100% !important; max-width: 1180px !important; margin: auto }"


def page(title: str) -> gr.Blocks:
    return gr.Blocks(title=title, analytics_enabled=False, delete_cache=(3600, 3600))


def serve(blocks: gr.Blocks, host: str = "127.0.0.1", port: int | None = None, **settings: Any) -> str:
    """Returns the page's address. What is fixed here, Gradio would otherwise take from the environment."""
    closed = {"share": False, "run_history": False, "enable_monitoring": False, "ssr_mode": False, "mcp_server": False}
    theme = gr.themes.Default(primary_hue="amber", neutral_hue="stone", font=["system-ui", "sans-serif"])
    usual = {"theme": theme, "css": _STYLE, "footer_links": ["api"], "max_file_size": MAX_UPLOAD_BYTES}
    return blocks.launch(server_name=host, server_port=port, **closed | usual | settings)[1]
