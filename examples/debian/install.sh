# Runs among the unpacked files of all the packages, and has dpkg install them properly.
# The working folder has the packages in archives/, the root without its mounts in tree/, and output/.
set -eu
umask 022
export DEBIAN_FRONTEND=noninteractive

echo debian > /etc/hostname
echo '127.0.0.1 localhost debian' > /etc/hosts
echo LANG=C.UTF-8 > /etc/locale.conf
echo '/dev/vda / ext4 errors=remount-ro 0 1' > /etc/fstab
# Without this, the initrd would get the drivers for every kind of disk.
printf 'MODULES=list\nFSTYPE=ext4\n' > /etc/initramfs-tools/conf.d/virtio
echo virtio_blk >> /etc/initramfs-tools/modules
ln -s mawk /usr/bin/awk
touch /var/lib/dpkg/status

# The other packages' scripts count on these.
for package in base-passwd base-files dpkg libc6 perl-base mawk debconf; do
	dpkg --force-depends --install archives/"$package"_*.deb
done
dpkg --force-depends --unpack archives/*.deb
dpkg --configure --pending
passwd --delete root

# The whole disk is loaded at boot, so it goes without manuals and translations.
find /usr/share/doc ! -type d ! -name copyright -delete
rm -r /usr/share/info/* /usr/share/locale/* /usr/share/man/*
# Each machine makes its own id, and need not redo what the packages' scripts did.
install --mode=444 /dev/null /etc/machine-id
rm -f /var/lib/dbus/machine-id
/usr/lib/systemd/systemd-update-done

cp /boot/vmlinuz-* output/vmlinuz
cp /boot/initrd.img-* output/initrd.img
chmod 755 tree
chmod 1777 tree/tmp
mke2fs -q -t ext4 -L debian -d tree output/debian.raw 4G
