#!/usr/bin/env bash
# Installs what is missing of the named groups of system packages. Without root or sudo it
# prints the one command that does, and fails.
#
#   scripts/need.sh gui desktop
set -euo pipefail

# Each row: group, proof that it is there (a command, or a path pattern), Debian's package.
linux='
gui        gcc                                      gcc
gui        /usr/include/stdlib.h                    libc6-dev
gui        /usr/include/GL/glx.h                    libgl-dev
gui        /usr/include/X11/Xlib.h                  libx11-dev
gui        /usr/include/X11/Xcursor/Xcursor.h       libxcursor-dev
gui        /usr/include/X11/extensions/Xrandr.h     libxrandr-dev
gui        /usr/include/X11/extensions/Xinerama.h   libxinerama-dev
gui        /usr/include/X11/extensions/XInput2.h    libxi-dev
gui        /usr/include/X11/extensions/xf86vmode.h  libxxf86vm-dev
gui        pkg-config                               pkg-config
desktop    Xvfb                                     xvfb
desktop    xdotool                                  xdotool
desktop    /usr/lib/*/dri/swrast_dri.so             libgl1-mesa-dri
desktop    /usr/lib/*/libGLX_mesa.so.0              libglx-mesa0
desktop    openbox                                  openbox
desktop    wmctrl                                   wmctrl
desktop    xprop                                    x11-utils
desktop    /usr/bin/import                          imagemagick
desktop    /usr/share/fonts/*/*/DejaVuSans.ttf      fonts-dejavu-core
desktop    dbus-daemon                              dbus
desktop    dbus-send                                dbus
desktop    gdbus                                    libglib2.0-bin
desktop    dunst                                    dunst
desktop    gnome-keyring-daemon                     gnome-keyring
desktop    secret-tool                              libsecret-tools
desktop    xfce4-panel                              xfce4-panel
desktop    tesseract                                tesseract-ocr
desktop    script                                   bsdutils
desktop    xsel                                     xsel
node       node                                     nodejs
node       npm                                      npm
shellcheck shellcheck                               shellcheck
gpg        gpg                                      gnupg
windows    x86_64-w64-mingw32-gcc                   gcc-mingw-w64-x86-64-win32
nsis       makensis                                 nsis
nsis       osslsigncode                             osslsigncode
nsis       openssl                                  openssl
inspect    ar                                       binutils
inspect    gpgv                                     gpgv
inspect    rpm                                      rpm
inspect    appstreamcli                             appstream
inspect    desktop-file-validate                    desktop-file-utils
inspect    wine                                     wine
inspect    /usr/lib/wine/wine64                     wine64
'

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

present() {
	if [[ $1 == /* ]]; then
		compgen -G "$1" >/dev/null
	else
		command -v "$1" >/dev/null
	fi
}

groups=" $* "
wanted() { [[ $groups == *" $1 "* ]]; }

# advise PACKAGES GROUPS is for systems without apt. The proofs above are Debian's paths, so
# there the build itself has the last word.
advise() {
	local install=''
	if present dnf; then
		install='dnf install gcc pkgconf-pkg-config mesa-libGL-devel libX11-devel libXcursor-devel libXrandr-devel libXinerama-devel libXi-devel libXxf86vm-devel'
	elif present pacman; then
		install='pacman -S --needed gcc pkgconf libglvnd libx11 libxcursor libxrandr libxinerama libxi libxxf86vm'
	fi
	if [[ -n $install && -z ${2//gui/} ]]; then
		printf '%s\n' "If the next step fails, run this, then try again:" "  sudo $install" >&2
	else
		echo "If the next step fails, install your system's equivalents of these Debian packages:$1" >&2
	fi
}

need_linux() {
	local group proof package missing='' lacking=''
	while read -r group proof package; do
		if wanted "$group" && ! present "$proof"; then
			missing+=" $package"
			lacking+=$group
		fi
	done <<<"$linux"
	if [[ -z $missing ]]; then
		return
	fi
	if ! present apt-get; then
		advise "$missing" "$lacking"
		return
	fi

	local install="apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends$missing"
	echo "These system packages are missing:$missing" >&2
	if [[ $EUID == 0 ]]; then
		sh -c "$install"
	elif present sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
		sudo sh -c "$install"
	else
		fail "That takes root. Run this, then try again:" "  sudo sh -c '$install'"
	fi
}

need_macos() {
	if wanted gui && ! xcode-select -p >/dev/null 2>&1; then
		fail "The app needs Apple's command line tools. Run this, then try again:" "  xcode-select --install"
	fi
	local formula
	for formula in node shellcheck gpg; do
		if wanted "$formula" && ! present "$formula"; then
			present brew || fail "Install Homebrew, then run:" "  brew install $formula"
			brew install "$formula"
		fi
	done
}

need_windows() {
	if wanted gui && ! present gcc; then
		fail "The app needs MinGW-w64's gcc on PATH. Run this, then try again:" "  choco install mingw"
	fi
}

case $(uname -s) in
Linux) need_linux ;;
Darwin) need_macos ;;
*) need_windows ;;
esac
