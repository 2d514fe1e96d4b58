"""DINOv2-S with LoRA adapters and asymmetric attention: search tokens attend to templates, never the reverse."""

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import Architecture
from ..model_store.hub import HUB_BACKBONES
from .layers import IMAGENET_MEAN, IMAGENET_STD, FeatureMaps

WIDTH, HEAD_COUNT, BLOCK_COUNT = 384, 6, 12
FROZEN_BLOCK_COUNT = 3
"""The first blocks have no adapters and do not attend to the templates."""
ADAPTED_BLOCK_COUNT = BLOCK_COUNT - FROZEN_BLOCK_COUNT
REGISTER_COUNT = 4
PREFIX_TOKEN_COUNT = 1 + REGISTER_COUNT
PRETRAINED_GRID_SIZE = 37
LORA_RANK = 64
NORM_EPSILON = 1e-6


class LoraLinear(nn.Module):
    """A frozen linear layer plus a trainable low-rank update. A `rank` of 0 disables the update."""

    def __init__(self, input_width: int, output_width: int, rank: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(output_width, input_width).uniform_(-0.03, 0.03))
        self.bias = nn.Parameter(torch.zeros(output_width))
        self.rank = rank
        if rank:
            self.lora_down = nn.Parameter(torch.randn(rank, input_width) * 0.02)
            self.lora_up = nn.Parameter(torch.zeros(output_width, rank))

    def compute_weight(self) -> Tensor:
        return self.weight + self.lora_up @ self.lora_down if self.rank else self.weight

    @torch.no_grad()
    def merge_adapter(self) -> None:
        if self.rank:
            self.weight.copy_(self.compute_weight())
            self.rank = 0
            del self.lora_up, self.lora_down

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.linear(tokens, self.compute_weight(), self.bias)


class Attention(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.qkv = LoraLinear(WIDTH, 3 * WIDTH, rank)
        self.proj = LoraLinear(WIDTH, WIDTH, rank)

    def project_memory(self, states: Tensor) -> Tensor:
        """Map (batch, tokens, WIDTH) template states to their concatenated keys and values."""
        return functional.linear(states, self.qkv.compute_weight()[WIDTH:], self.qkv.bias[WIDTH:])

    def forward(self, tokens: Tensor, memory: Tensor | None) -> Tensor:
        query, key_value = self.qkv(tokens).split([WIDTH, 2 * WIDTH], -1)
        if memory is not None:
            key_value = torch.cat([key_value, memory.to(key_value.dtype)], 1)
        query, key, value = (
            part.reshape(part.shape[0], -1, HEAD_COUNT, WIDTH // HEAD_COUNT).transpose(1, 2)
            for part in (query, *key_value.split(WIDTH, -1))
        )
        return self.proj(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, rank: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, NORM_EPSILON)
        self.attn = Attention(rank)
        self.ls1 = nn.ParameterDict({"gamma": torch.ones(WIDTH)})
        self.norm2 = nn.LayerNorm(WIDTH, NORM_EPSILON)
        self.mlp = nn.ModuleDict({"fc1": LoraLinear(WIDTH, 4 * WIDTH, rank), "fc2": LoraLinear(4 * WIDTH, WIDTH, rank)})
        self.ls2 = nn.ParameterDict({"gamma": torch.ones(WIDTH)})

    def forward(self, tokens: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the output tokens, and the normalized input tokens, which are a template's state at this block."""
        normalized = self.norm1(tokens)
        tokens = torch.addcmul(tokens, self.attn(normalized, memory), self.ls1["gamma"])
        hidden = functional.gelu(self.mlp["fc1"](self.norm2(tokens)))
        return torch.addcmul(tokens, self.mlp["fc2"](hidden), self.ls2["gamma"]), normalized


class VitBackbone(nn.Module):
    """Takes BGR crops (batch, height, width, 3; 0 to 255).

    Frozen parameters have the names of the hub's file. Only the adapters and `search_embedding` are trained.
    """

    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._stride = stride = architecture.stride
        self._hub_backbone = HUB_BACKBONES[architecture.backbone]
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.reg_token = nn.Parameter(torch.zeros(1, REGISTER_COUNT, WIDTH))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, WIDTH, stride, stride)})
        self.blocks = nn.ModuleList(
            Block(0 if index < FROZEN_BLOCK_COUNT else LORA_RANK) for index in range(BLOCK_COUNT)
        )
        self.norm = nn.LayerNorm(WIDTH, NORM_EPSILON)
        self.pretrained_names = [name for name, _ in self.named_parameters() if "lora_" not in name]
        for name in self.pretrained_names:
            self.get_parameter(name).requires_grad_(False)
        search_sizes = [variant.search_size for variant in architecture.get_search_variants().values()]
        self._crop_sizes = [architecture.template_size, *search_sizes]
        # Added after the frozen blocks, so that no gradient has to pass through those.
        self.search_embedding = nn.Parameter(torch.zeros(1, 1, WIDTH))
        for size in self._crop_sizes:
            self.register_buffer(f"positions_{size}", torch.zeros(1, (size // stride) ** 2, WIDTH))
        self.register_buffer("pixel_mean", torch.tensor(IMAGENET_MEAN), persistent=False)
        self.register_buffer("pixel_std", torch.tensor(IMAGENET_STD), persistent=False)

    @property
    def adapted_blocks(self) -> list[Block]:
        return list(self.blocks)[FROZEN_BLOCK_COUNT:]  # type: ignore[return-value]

    def compile_blocks(self) -> None:
        """Compile each block. All share their code, so this takes seconds where the whole network takes minutes."""
        for block in self.blocks:
            block.compile(dynamic=True)

    def embed_template(self, crops: Tensor) -> tuple[Tensor, FeatureMaps]:
        """Return the final patch tokens, and each adapted block's state; all are (batch, patches, WIDTH)."""
        tokens = self._run_frozen_blocks(crops)
        states = []
        for block in self.adapted_blocks:
            tokens, state = block(tokens)
            states.append(state[:, PREFIX_TOKEN_COUNT:])
        return self.norm(tokens[:, PREFIX_TOKEN_COUNT:]), states

    def project_memory(self, states: FeatureMaps) -> Tensor:
        """Map each adapted block's template state to (batch, ADAPTED_BLOCK_COUNT, tokens, keys and values)."""
        pairs = zip(self.adapted_blocks, states, strict=True)
        return torch.stack([block.attn.project_memory(state.to(self.norm.weight.dtype)) for block, state in pairs], 1)

    def forward(self, crops: Tensor, memory: Tensor) -> Tensor:
        """Return the final patch tokens of search crops that attend to `memory`."""
        tokens = self._run_frozen_blocks(crops) + self.search_embedding
        for block, block_memory in zip(self.adapted_blocks, memory.unbind(1), strict=True):
            tokens, _ = block(tokens, block_memory)
        return self.norm(tokens[:, PREFIX_TOKEN_COUNT:])

    def _run_frozen_blocks(self, crops: Tensor) -> Tensor:
        pixels = (crops.to(self.pixel_mean.dtype).flip(-1) - self.pixel_mean) / self.pixel_std
        size, stride = int(crops.shape[1]), self._stride
        # One matrix product is faster than a convolution with three input channels.
        patches = pixels.reshape(-1, size // stride, stride, size // stride, stride, 3).permute(0, 1, 3, 5, 2, 4)
        projection = self.patch_embed["proj"]
        tokens = functional.linear(patches.flatten(3).flatten(1, 2), projection.weight.flatten(1), projection.bias)  # type: ignore[operator,arg-type]
        prefix = torch.cat([self.cls_token, self.reg_token], 1).expand(tokens.shape[0], -1, -1)
        tokens = torch.cat([prefix, tokens + self.get_buffer(f"positions_{size}")], 1)
        for block in list(self.blocks)[:FROZEN_BLOCK_COUNT]:
            tokens, _ = block(tokens)
        return tokens

    @torch.no_grad()
    def load_pretrained(self) -> None:
        """Load DINOv2-S from the hub, and resample its position embedding to each crop size."""
        weights = safetensors.torch.load(self._hub_backbone.read_weights())
        for name in self.pretrained_names:
            self.get_parameter(name).copy_(weights[name])
        grid = weights["pos_embed"].float().unflatten(1, (PRETRAINED_GRID_SIZE, -1)).permute(0, 3, 1, 2)
        for size in self._crop_sizes:
            resampled = functional.interpolate(grid, size // self._stride, mode="bicubic", antialias=True)
            self.get_buffer(f"positions_{size}").copy_(resampled.flatten(2).transpose(1, 2))
