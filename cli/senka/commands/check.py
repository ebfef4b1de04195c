from ..sizes import format_size
from .options import SystemFile
from .table import print_table


def check(file: SystemFile) -> None:
    """Validate a system, and print what would run."""
    from ..system import read_system

    system = read_system(file)
    rows = [
        (
            domain.name,
            f"{domain.kernel.name} ({system.kernels[domain.name].protocol})",
            domain.initrd.name if domain.initrd else "-",
            format_size(domain.memory),
            domain.page_size,
            domain.vcpus,
            domain.weight,
            ",".join(map(str, domain.cpus)) if domain.cpus else "any",
            "inspectable" if domain.inspectable else "protected",
        )
        for domain in system.domains
    ]
    print_table(("name", "kernel", "initrd", "memory", "pages", "vcpus", "weight", "cpus", "access"), rows)
    print(f"{file} is valid, and needs a machine with {format_size(system.memory_needed(cpus=1))} of free RAM.")
