package login

import (
	"os"
	"path/filepath"
	"strings"
)

func entryPath() (string, error) {
	directory, err := os.UserConfigDir()
	return filepath.Join(directory, "autostart", "chainwhisper.desktop"), err
}

// entry escapes the path twice, as desktop entries ask: for the quotes, and then as a string.
func entry(program string) string {
	quoted := strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`, "\n", `\n`).Replace(program)
	return "[Desktop Entry]\nType=Application\nName=ChainWhisper\nIcon=chainwhisper\n" +
		`Exec="` + quoted + `" ` + backgroundFlag + "\n"
}
