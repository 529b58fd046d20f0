package wallet

import "chainwhisper/runtime/fault"

// The errors that callers tell apart, with errors.Is. All are worded for the owner.
var (
	ErrNoWallet = ownerError("no wallet has been set up", "Create or import one in the ChainWhisper app.")
	ErrExists   = ownerError("a wallet is already set up", "Replace it in the app's settings; the old key is kept.")
	// ErrKeychainLocked also covers a keychain that waits on its own dialog.
	ErrKeychainLocked = ownerError("the system keychain is locked or is not answering", "Unlock the keychain and try again.")
	ErrNoKeychain     = ownerError("the system keychain cannot be reached", "Start a keychain service, such as GNOME Keyring or KWallet, and try again.")
	ErrNotStored      = ownerError("the key could not be stored and read back", "Try again, or keep the wallet in a file.")
	ErrTooLarge       = ownerError("the keychain takes at most 2,560 bytes and refused the wallet", "Keep the wallet in a file.")
	ErrKeyMissing     = ownerError("the wallet's key is missing or damaged where it was stored", "Import the wallet from its backup.")

	ErrWrongPassphrase    = ownerError("the passphrase is wrong", "Try again.")
	ErrShortPassphrase    = ownerError("the passphrase needs at least 8 characters", "Choose a longer one.")
	ErrPassphraseRequired = ownerError("a key that is kept in a file needs a passphrase", "Choose a passphrase.")

	ErrBadKey      = ownerError("a private key is 64 hex digits, with or without 0x", "Paste the key itself; a recovery phrase cannot be used.")
	ErrBadKeystore = ownerError("this is not a usable keystore (V3) file", "Choose the JSON file that your other wallet exported.")

	errSandbox    = ownerError("a sandbox directory uses a throwaway wallet, never the keychain", "Use another state directory.")
	errNotSandbox = ownerError("a throwaway wallet is only for a sandbox directory", "Use another state directory.")
)

func ownerError(message, next string) *fault.Error {
	return &fault.Error{Code: fault.ConfigurationRequired, Message: message, Next: next}
}
