package login

import (
	"html"
	"os"
	"path/filepath"
)

const label = "desktop.chainwhisper.app"

func entryPath() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, "Library", "LaunchAgents", label+".plist"), err
}

func entry(program string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>Label</key><string>` + label + `</string>
<key>ProgramArguments</key><array><string>` + html.EscapeString(program) + `</string><string>` + backgroundFlag + `</string></array>
<key>RunAtLoad</key><true/>
</dict></plist>
`
}
