# Read by sign.sh, from dist/stage. There are no install scripts, so no package can touch a home folder.
name: chainwhisper
version: ${VERSION}
arch: ${ARCH}
section: utils
maintainer: The ChainWhisper Desktop contributors
license: MIT AND LGPL-3.0-or-later
description: |
  Wallet that lets AI agents trade without holding the key
  A tray app that confirms and limits trades on the ChainWhisper escrows on
  COTI Mainnet, two MCP servers for agents, and a command line for the owner.

contents:
  - {src: linux, dst: /usr, type: tree}
  - {src: linux/share/doc/chainwhisper/LICENSE.txt, dst: /usr/share/doc/chainwhisper/copyright, packager: deb}
  # Debian's zsh looks here, and not in site-functions.
  - {src: linux/share/zsh/site-functions/_chainwhisper, dst: /usr/share/zsh/vendor-completions/_chainwhisper, packager: deb}

# The app links libGL and libX11. It loads the other X libraries at run time, where ldd does not see them.
overrides:
  deb:
    depends:
      - libc6 (>= ${GLIBC})
      - ca-certificates
      - libgl1
      - libx11-6
      - libxcursor1
      - libxi6
      - libxinerama1
      - libxrandr2
      - libxrender1
      - libxxf86vm1
    recommends:
      - gnome-keyring | kwalletmanager | keepassxc
  rpm:
    depends:
      - libc.so.6(GLIBC_${GLIBC})(64bit)
      - ca-certificates
      - libGL.so.1()(64bit)
      - libX11.so.6()(64bit)
      - libXcursor.so.1()(64bit)
      - libXi.so.6()(64bit)
      - libXinerama.so.1()(64bit)
      - libXrandr.so.2()(64bit)
      - libXrender.so.1()(64bit)
      - libXxf86vm.so.1()(64bit)

deb:
  signature:
    key_file: ${GPG_KEY_FILE}
rpm:
  buildhost: localhost
  signature:
    key_file: ${GPG_KEY_FILE}
