"""The five backbones of Ashesh, Chen and Lin (BMVC 2021), the other HarDNets, and any timm model."""
