"""DBA-Siam's block: channel self-attention on both branches, equations 5 to 7."""

import torch
from torch import Tensor, nn


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query_key_value = nn.Conv2d(channels, 3 * channels, 1)
        # At zero the block is the identity, so a trained baseline starts unchanged.
        self.alpha = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, compensation: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the attended features and this branch's attention matrix."""
        query, key, value = self.query_key_value(features).flatten(2).split(int(features.shape[1]), 1)
        # The branches differ in size, and a sum over positions would saturate the softmax.
        attention = torch.softmax((query / int(query.shape[2])) @ key.transpose(1, 2), -1)
        weights = attention if compensation is None else (attention + compensation) / 2
        return features + self.alpha * (weights @ value).reshape(features.shape), attention


class DualBranchBlock(nn.Module):
    def __init__(self, channels: int, branches: str | None) -> None:
        super().__init__()
        self.template_branch = ChannelAttention(channels) if branches in ("template", "both") else None
        self.search_branch = ChannelAttention(channels) if branches == "both" else None

    def attend_template(self, features: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the attended template, and its attention matrix if the search branch uses one."""
        if self.template_branch is None:
            return features, []
        attended, attention = self.template_branch(features)
        return attended, [] if self.search_branch is None else [attention]

    def attend_search(self, features: Tensor, template_attention: list[Tensor]) -> Tensor:
        return features if self.search_branch is None else self.search_branch(features, *template_attention)[0]
