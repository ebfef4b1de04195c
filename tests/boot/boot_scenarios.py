"""What someone does at a PC that boots a Linux shell on Senka. It needs KVM, and so may run inside tools/nested."""

import base64
import sys
import time

from boot_qemu import Pc

COM1 = ("-serial", "chardev:line")
NMIS_WHILE_BUSY = 200
NMIS_AT_REST = 20
UNCORRECTED_ERROR = "mce 0 1 0xb200000000000000 0x5 0 0"


def use_the_shell(pc):
    pc.expect(pc.screen, r"^\[linux\] .*# _$")
    pc.type("echo $((6*7))\n")
    pc.expect(pc.screen, r"^\[linux\] 42$")


def send_nmis(pc, count):
    for _ in range(count):
        pc.ask("inject-nmi")
        time.sleep(0.01)


def bios_cd(image, nmi_count):
    with Pc(image, *COM1, firmware="bios", medium="cd", kvm=True) as pc:
        pc.expect(pc.serial, "ready 1", pause=0.1)
        send_nmis(pc, NMIS_WHILE_BUSY)
        use_the_shell(pc)
        pc.expect(pc.serial, "^42$")
        send_nmis(pc, NMIS_AT_REST)
        print("NMIs taken:", int.from_bytes(pc.memory(nmi_count, 4), "little"))
        pc.type("exit\n")
        pc.expect(pc.shutdown, "guest-shutdown")


def bios_usb(image, _):
    with Pc(image, firmware="bios", medium="usb", kvm=True) as pc:
        use_the_shell(pc)
        pc.press("ctrl-alt-delete")
        pc.expect(pc.shutdown, "guest-reset")


def uefi_cd(image, _):
    with Pc(image, firmware="uefi", medium="cd", kvm=True) as pc:
        use_the_shell(pc)
        pc.press("ctrl-alt-end")
        pc.expect(pc.shutdown, "guest-shutdown")
        pc.expect(pc.screen, r"^senka: linux has ended with status 0 \(stopped\)$")


def uefi_usb(image, _):
    with Pc(image, firmware="uefi", medium="usb", kvm=True) as pc:
        use_the_shell(pc)
        pc.save_screenshot(pc.folder / "copy.png")
        print("screenshot:", base64.b64encode((pc.folder / "copy.png").read_bytes()).decode())
        pc.monitor(UNCORRECTED_ERROR)
        pc.expect(pc.screen, "^senka: panic: machine check$")


if __name__ == "__main__":
    image_path, address, *names = sys.argv[1:]
    for name in names:
        globals()[name](image_path, int(address))
        print(f"{name}: ok", flush=True)
