package config

import (
	"errors"

	"chainwhisper/runtime/fault"
)

// Diagnostic names a fault of the configuration, as signer_status reports it.
type Diagnostic string

// The diagnostics.
const (
	InvalidPrivateKey   Diagnostic = "invalid-private-key"
	InvalidRPCURL       Diagnostic = "invalid-rpc-url"
	InvalidStatePath    Diagnostic = "invalid-state-path"
	InvalidEnvFile      Diagnostic = "invalid-env-file"
	InvalidLegacyConfig Diagnostic = "invalid-legacy-config"
	Invalid             Diagnostic = "configuration-invalid"
)

func (d Diagnostic) Error() string { return string(d) }

// DiagnosticOf returns the diagnostic of an error from this package, and Invalid for any other.
func DiagnosticOf(err error) Diagnostic {
	if diagnostic, ok := errors.AsType[Diagnostic](err); ok {
		return diagnostic
	}
	return Invalid
}

// problem words a fault. It may name a variable, a line or an existing path, and never a value.
func problem(diagnostic Diagnostic, format string, args ...any) error {
	refusal := fault.New(fault.ConfigurationRequired, format, args...)
	refusal.Message += " (" + string(diagnostic) + ")"
	return refusal.Then("The owner must correct this and restart the program; `chainwhisper doctor` checks it.").Because(diagnostic)
}
