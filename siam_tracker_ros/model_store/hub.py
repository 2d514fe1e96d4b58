"""Pretrained backbones that are too large to ship, and are downloaded from the Hugging Face Hub on first use."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from ..errors import DependencyError, ModelError

logger = logging.getLogger(__name__)
WEIGHTS_FILE_NAME = "model.safetensors"


@dataclass(frozen=True)
class HubBackbone:
    repository: str
    sha256: str

    def read_weights(self) -> bytes:
        """Return the verified safetensors file. Only a cache miss opens a connection."""
        import huggingface_hub

        cached = huggingface_hub.try_to_load_from_cache(self.repository, WEIGHTS_FILE_NAME)
        path = Path(cached if isinstance(cached, str) else self._download())
        content = path.read_bytes()
        if (digest := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise ModelError(
                f"the backbone {path} has SHA-256 {digest}, expected {self.sha256}; "
                f"delete {path.resolve()} to download it again"
            )
        return content

    def _download(self) -> str:
        import huggingface_hub

        logger.warning("downloading the backbone %s from huggingface.co", self.repository)
        try:
            return huggingface_hub.hf_hub_download(self.repository, WEIGHTS_FILE_NAME, token=False)
        except Exception as error:  # The errors of the HTTP client and of the Hub share no narrower base class.
            raise DependencyError(
                f"cannot download the backbone {self.repository} from huggingface.co ({type(error).__name__}). "
                "Check the network connection, or run `siam-tracker pull MODEL --out DIRECTORY` on a machine "
                "that is online and pass that directory as the model"
            ) from error


HUB_BACKBONES = {
    "vit": HubBackbone(
        "timm/vit_small_patch14_reg4_dinov2.lvd142m",
        "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d",
    )
}
"""By `Architecture.backbone`. A model directory stores only the adapters of these backbones."""
