"""What Senka is compared with: Xen, KVM, and no hypervisor."""

from .kvm import Kvm
from .native import Native
from .xen import Xen

__all__ = ["Kvm", "Native", "Xen"]
