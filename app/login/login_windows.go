package login

import (
	"errors"

	"golang.org/x/sys/windows/registry"
)

const valueName = "ChainWhisper"

func withRunKey(use func(registry.Key) error) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, `Software\Microsoft\Windows\CurrentVersion\Run`, registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return err
	}
	return errors.Join(use(key), key.Close())
}

// Enabled reports whether the app starts at login.
func Enabled() bool {
	err := withRunKey(func(key registry.Key) error {
		_, _, err := key.GetStringValue(valueName)
		return err
	})
	return err == nil
}

func enable(program string) error {
	return withRunKey(func(key registry.Key) error { return key.SetStringValue(valueName, `"`+program+`" `+backgroundFlag) })
}

func disable() error {
	if !Enabled() {
		return nil
	}
	return withRunKey(func(key registry.Key) error { return key.DeleteValue(valueName) })
}
