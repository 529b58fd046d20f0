package action

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// SendMessage sends a private message.
var SendMessage = describe("send_order_message", descriptor{
	traits: Messages, permission: "ask you to send messages", rank: 8,
	target: func(Intent) manifest.Key { return manifest.Messaging }, recipe: (*recipe).sendMessage,
	settle: func(s settlement, outcome *Outcome) (err error) {
		outcome.MessageID, err = s.only(IsMessage)
		return err
	},
})

// NewMessage returns the intent to send a private message.
func NewMessage(wallet, to common.Address, text string) Intent {
	return Intent{Kind: SendMessage, Wallet: wallet, Recipient: to, Text: text}
}

// IsMessage reports whether a log is that of a message: its topics are the id, the sender and the recipient.
func IsMessage(log contract.Log) bool {
	return contract.Of(manifest.Messaging).Emitted("MessageSent", log)
}

func (r *recipe) sendMessage() error {
	if r.Recipient == (common.Address{}) || r.Recipient == r.Wallet {
		return fault.Invalid("to", "a message goes to another wallet's address")
	}
	r.name("Send", "message", "Send a private message")
	r.effects.Counterparty = r.Recipient
	r.disclose("Sender, recipient, time and length are public. The message is encrypted, and can never be deleted.")
	gas := r.TextGas
	if r.Text != "" || !r.preview() || gas == 0 {
		chunks, err := coti.Chunks(r.Text)
		if err != nil {
			return fault.New(fault.UnsafeMessage, "%v", err)
		}
		gas = coti.MessageGas(chunks)
	}
	method := "sendMultipartMessage"
	if gas <= coti.MessageGas([]string{string(make([]byte, coti.MaxMessageBytes/coti.MaxChunks))}) {
		method = "sendMessage"
	}
	// A twentieth more keeps the longest message within the ceiling of 60,000,000.
	gas += gas / 20
	if r.preview() {
		return r.withhold(method, gas)
	}
	if err := r.requireKey(); err != nil {
		return err
	}
	message, err := r.private.Account.EncryptMessage(contract.Of(manifest.Messaging).Address, r.Text)
	if err != nil {
		return err
	}
	method, chunks := message.Call()
	return r.call(method, gas, r.Recipient, chunks)
}
