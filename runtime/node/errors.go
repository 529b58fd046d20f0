package node

import (
	"errors"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/rpc"

	"chainwhisper/runtime/fault"
)

const retryAdvice = "Try again shortly; if it persists, ask the owner to run `chainwhisper doctor`."

func unreachable(cause error) error {
	message := "the node did not answer properly"
	status, _ := errors.AsType[rpc.HTTPError](cause)
	if status.StatusCode == http.StatusTooManyRequests || status.StatusCode == http.StatusForbidden {
		message = "the node is limiting our requests"
	}
	return fault.New(fault.Provider, "%s", message).Then(retryAdvice).Because(cause)
}

// Unreadable returns the error for an answer that cannot be what the call returns.
func Unreadable(cause error) error {
	return fault.New(fault.Provider, "the node gave an answer that cannot be read").Then(retryAdvice).Because(cause)
}

func refused(method string, cause error) error {
	return fault.New(fault.Provider, "the node refused %s", method).Then(retryAdvice).Because(cause)
}

// Refused reports whether the node answered a call with an error, as opposed to not answering.
func Refused(err error) bool {
	_, ok := errors.AsType[rpc.Error](err)
	return ok
}

// Says reports whether the node refused a call with a message that holds phrase.
func Says(err error, phrase string) bool {
	refusal, ok := errors.AsType[rpc.Error](err)
	return ok && strings.Contains(strings.ToLower(refusal.Error()), phrase)
}

// Reverted reports whether a call ran and reverted, and with which data.
func Reverted(err error) (data []byte, reverted bool) {
	const revertCode = 3
	refusal, ok := errors.AsType[rpc.Error](err)
	if !ok || refusal.ErrorCode() != revertCode && !Says(err, "revert") {
		return nil, false
	}
	if withData, ok := errors.AsType[rpc.DataError](err); ok {
		text, _ := withData.ErrorData().(string)
		data = common.FromHex(text)
	}
	return data, true
}
