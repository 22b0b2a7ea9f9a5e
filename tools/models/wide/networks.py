"""Small networks of families that no library at hand builds."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def style_transfer() -> nn.Module:
    def conv(channels: int, filters: int, kernel: int, stride: int = 1) -> list[nn.Module]:
        return [
            nn.ReflectionPad2d(kernel // 2),
            nn.Conv2d(channels, filters, kernel, stride),
            nn.InstanceNorm2d(filters, affine=True),
            nn.ReLU(),
        ]

    return nn.Sequential(
        *conv(3, 16, 9),
        *conv(16, 32, 3, 2),
        *conv(32, 64, 3, 2),
        *(Residual(*conv(64, 64, 3), *conv(64, 64, 3)[:-1]) for _ in range(5)),
        nn.Upsample(scale_factor=2),
        *conv(64, 32, 3),
        nn.Upsample(scale_factor=2),
        *conv(32, 16, 3),
        *conv(16, 3, 9)[:2],
    )


class _FaceBlock(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.added = filters - channels
        self.convs = nn.Sequential(
            nn.Conv2d(channels, channels, 3, 2 if self.added else 1, 1, groups=channels),
            nn.Conv2d(channels, filters, 1),
        )
        self.activation = nn.PReLU(filters)

    def forward(self, x: Tensor) -> Tensor:
        y = self.convs(x)
        if self.added:
            x = functional.pad(functional.max_pool2d(x, 2), (0, 0, 0, 0, 0, self.added))
        activated: Tensor = self.activation(x + y)
        return activated


def face_landmarks() -> nn.Module:
    widths = [16, 16, 16, 32, 32, 32, 64, 64, 64, 128, 128, 128]
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, 2, 1),
        nn.PReLU(16),
        *map(_FaceBlock, widths, widths[1:]),
        nn.MaxPool2d(4),
        nn.Conv2d(128, 1404, 3),
    )


class _Floor(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.maximum(functional.leaky_relu(x, 0.2), torch.tensor(-0.4))


def wake_word() -> nn.Module:
    def stage(channels: int, filters: int) -> list[nn.Module]:
        shapes = [(channels, (1, 3)), (filters, (3, 1)), (filters, (1, 3)), (filters, (3, 1))]
        convs = [nn.Conv2d(depth, filters, kernel, padding="same") for depth, kernel in shapes]
        return [*(layer for conv in convs for layer in (conv, _Floor())), nn.MaxPool2d(2)]

    return nn.Sequential(*stage(1, 24), *stage(24, 48), *stage(48, 72), *stage(72, 96))


class UNet(nn.Module):
    """Of images, with group norms and bilinear upsampling; or of volumes, with instance norms."""

    def __init__(self, axes: int, widths: list[int]) -> None:
        super().__init__()
        conv = nn.Conv2d if axes == 2 else nn.Conv3d

        def block(channels: int, filters: int) -> nn.Module:
            layers: list[nn.Module] = []
            for depth in (channels, filters):
                norm = nn.GroupNorm(8, filters) if axes == 2 else nn.InstanceNorm3d(filters)
                activation = nn.SiLU() if axes == 2 else nn.LeakyReLU()
                layers += [conv(depth, filters, 3, padding=1), norm, activation]
            return nn.Sequential(*layers)

        def grow(channels: int) -> nn.Module:
            if axes == 2:
                return nn.Upsample(scale_factor=2, mode="bilinear")
            return nn.ConvTranspose3d(channels, channels, 2, 2)

        self.shrink = nn.MaxPool2d(2) if axes == 2 else nn.MaxPool3d(2)
        self.down = nn.ModuleList(map(block, [1, *widths], widths))
        self.grow = nn.ModuleList(map(grow, widths[:0:-1]))
        self.up = nn.ModuleList(
            block(wide + narrow, narrow)
            for wide, narrow in zip(widths[:0:-1], widths[-2::-1], strict=True)
        )
        self.head = conv(widths[0], 4, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(self.shrink(skips[-1]) if skips else x))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1))
        return torch.softmax(self.head(x), 1)


def upscaler() -> nn.Module:
    body = [layer for _ in range(6) for layer in (nn.Conv2d(48, 48, 3, padding=1), nn.PReLU(48))]
    return nn.Sequential(nn.Conv2d(3, 48, 3, padding=1), *body, nn.PixelShuffle(4))


class Denoiser(nn.Module):
    """Masks a spectrogram with recurrent layers."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.GRU(257, 256, batch_first=True)
        self.second = nn.LSTM(256, 128, 2, batch_first=True, bidirectional=True)
        self.mask = nn.Linear(256, 257)

    def forward(self, spectrum: Tensor) -> Tensor:
        features = torch.log(spectrum.pow(2) + 1e-6)
        return spectrum * torch.sigmoid(self.mask(self.second(self.first(features)[0])[0]))


class FrameWarp(nn.Module):
    """Estimates a flow between two frames at three scales, and warps one frame by it."""

    def __init__(self) -> None:
        super().__init__()
        self.flows = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(6, 32, 3, 2, 1),
                nn.PReLU(32),
                nn.Conv2d(32, 32, 3, 2, 1),
                nn.PReLU(32),
                nn.ConvTranspose2d(32, 2, 4, 2, 1),
            )
            for _ in range(3)
        )

    def forward(self, frames: Tensor) -> Tensor:
        first, second = frames.split(3, 1)
        size = frames.shape[2:]
        steps = [torch.linspace(-1, 1, int(length)) for length in size]
        grid = torch.stack(torch.meshgrid(*steps, indexing="xy"), -1)[None]
        for level, flow in enumerate(self.flows):
            pair = torch.cat([first, second], 1)
            small = functional.interpolate(pair, scale_factor=2.0 ** (level - 2), mode="bilinear")
            shift = functional.interpolate(flow(small), size, mode="bilinear")
            grid = grid + 0.05 * shift.permute(0, 2, 3, 1)
            first = functional.grid_sample(first, grid, padding_mode="border", align_corners=True)
        return first
