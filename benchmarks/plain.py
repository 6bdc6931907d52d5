"""The TextCNN as one would write it in plain PyTorch: the baseline of the speed benchmark.

It gets every fair advantage: batches of like length, fused AdamW,
and the ReLU after the max. `mc_shared` also shares the convolution between MC passes.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class PlainTextCNN(nn.Module):
    def __init__(self, vocabulary: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, 300, padding_idx=0)
        self.convolutions = nn.ModuleList(nn.Conv1d(300, 100, width) for width in (3, 4, 5))
        self.head = nn.Linear(300, classes)
        nn.init.uniform_(self.embedding.weight[1:], -0.05, 0.05)

    def responses(self, ids: torch.Tensor) -> list[torch.Tensor]:
        embedded = self.embedding(ids).transpose(1, 2)
        return [convolution(embedded) for convolution in self.convolutions]

    def finish(self, responses: list[torch.Tensor], dropout: bool) -> torch.Tensor:
        pooled = [functional.dropout(r, 0.5, dropout).max(dim=2).values for r in responses]
        return self.head(functional.dropout(torch.cat(pooled, dim=1).relu(), 0.5, dropout))

    def forward(self, ids: torch.Tensor, dropout: bool = True) -> torch.Tensor:
        return self.finish(self.responses(ids), dropout)

    @torch.inference_mode()
    def predict(self, batches: list[torch.Tensor]) -> torch.Tensor:
        outputs = [[r.amax(dim=2) for r in self.responses(ids)] for ids in batches]
        return self.head(torch.cat([torch.cat(o, dim=1) for o in outputs]).relu()).softmax(-1)

    @torch.inference_mode()
    def mc(self, batches: list[torch.Tensor], passes: int = 10) -> torch.Tensor:
        runs = [torch.cat([self(ids).softmax(-1) for ids in batches]) for _ in range(passes)]
        return torch.stack(runs).mean(0)

    @torch.inference_mode()
    def mc_shared(self, batches: list[torch.Tensor], passes: int = 10) -> torch.Tensor:
        shared = map(self.responses, batches)
        means = [sum(self.finish(r, True).softmax(-1) for _ in range(passes)) for r in shared]
        return torch.cat(means) / passes


def like_length_batches(documents, size: int = 32) -> list[tuple[np.ndarray, torch.Tensor]]:
    """Each batch's rows and padded ids, with the documents sorted by length."""
    order = np.argsort(documents.lengths, kind="stable")
    each = torch.from_numpy(documents.ids).long().split(documents.lengths.tolist())
    groups = np.split(order, range(size, len(order), size))
    return [(g, nn.utils.rnn.pad_sequence([each[i] for i in g], batch_first=True)) for g in groups]


def plain_step(network: PlainTextCNN, bf16: bool = False, capturable: bool = False):
    """A function that takes one training step on a padded batch."""
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True, capturable=capturable)

    def step(ids: torch.Tensor, targets: torch.Tensor) -> None:
        optimiser.zero_grad()
        with torch.autocast(ids.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
            loss = functional.cross_entropy(network(ids), targets)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 10, foreach=True)
        optimiser.step()

    return step
