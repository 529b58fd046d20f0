package tool

import (
	"slices"

	"chainwhisper/runtime/secret/leak"
)

// sensitive reports whether text holds a recovery phrase, an API token or a share link.
// A result with such a text is withheld whole, so a handler that passes on what others
// wrote should test each piece and withhold only that.
func sensitive(text string) bool {
	return leak.InText(text)
}

// leaks is the output guard: the last check on a decoded result before an agent sees it.
func leaks(value any) bool {
	switch value := value.(type) {
	case string:
		return sensitive(value)
	case []any:
		return slices.ContainsFunc(value, leaks)
	case map[string]any:
		for name, field := range value {
			if leak.IsCredentialName(name) && holdsData(field) || sensitive(name) || leaks(field) {
				return true
			}
		}
	}
	return false
}

func holdsData(value any) bool {
	switch value := value.(type) {
	case nil, bool:
		return false
	case string:
		return value != ""
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	return true
}

// rawCallName reports the names by which an agent might try to dictate a transaction.
func rawCallName(name string) bool {
	return slices.Contains([]string{"abi", "calldata", "spender", "selector", "rawtransaction"}, leak.Squash(name))
}
