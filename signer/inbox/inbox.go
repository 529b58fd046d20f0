// Package inbox reads a wallet's COTI private messages, and writes the operations that send them.
//
// Anyone can write to any inbox, so all that is read is untrusted: it leaves only through
// negotiation's view, and no message can fail the page that it is on.
package inbox

import (
	"context"
	"math/big"
	"strconv"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/secret"
	"chainwhisper/signer/api"
	"chainwhisper/signer/private"
)

// Inbox is one wallet's messages.
type Inbox struct {
	Manifest *manifest.Manifest
	Node     *node.Client
	Keeper   *private.Keeper
	// BeforeReceived is called before anything that another wallet wrote is returned or
	// acted on. If it fails, the read fails with its error.
	BeforeReceived func() error
}

func (in Inbox) wallet() common.Address { return in.Keeper.Account().Address }

// List returns a page of the inbox or the sent box, oldest first. It keeps no secret.
func (in Inbox) List(ctx context.Context, args api.ListMessagesArgs) (*api.MessagePage, error) {
	if args.Account != nil && *args.Account != in.wallet() {
		return nil, fault.Invalid("account", "only the app's own wallet can read its messages").Then("Leave account out.")
	}
	countView, pageView := "inboxCount", "getInboxPage"
	if args.Box == "sent" {
		countView, pageView = "sentCount", "getSentPage"
	}
	messaging := contract.Of(manifest.Messaging)
	var total *big.Int
	var ids []*big.Int
	head, err := in.Node.Read(ctx, func(b *node.Batch) {
		node.View[*big.Int](b, messaging, countView, in.wallet()).Into(&total)
		node.View[[]*big.Int](b, messaging, pageView, in.wallet(), big.NewInt(args.Offset), big.NewInt(int64(args.Limit))).Into(&ids)
	})
	if err != nil {
		return nil, err
	}
	page := &api.MessagePage{Total: total.Uint64()}
	var messages []*message
	for _, id := range ids[:min(len(ids), args.Limit)] {
		messages, page.IDs = append(messages, &message{id: id}), append(page.IDs, id.String())
	}
	if err := in.Node.ReadAt(ctx, head, in.queueRecords(messages)); err != nil {
		return nil, err
	}
	if page.Messages, err = in.show(ctx, head, messages); err != nil {
		return nil, err
	}
	if next := uint64(args.Offset) + uint64(len(messages)); len(messages) > 0 && next < page.Total {
		page.NextOffset = next
	}
	return page, nil
}

// Read returns one message, and keeps the access secret in it if that verifies.
func (in Inbox) Read(ctx context.Context, args api.ReadMessageArgs) (*api.Message, error) {
	id, ok := new(big.Int).SetString(string(args.MessageID), 10)
	if !ok || id.BitLen() > 256 {
		return nil, errNoMessage
	}
	messages := []*message{{id: id}}
	head, err := in.Node.Read(ctx, in.queueRecords(messages))
	if err != nil {
		return nil, err
	}
	shown, err := in.show(ctx, head, messages)
	if err != nil {
		return nil, err
	}
	m, view := messages[0], &shown[0]
	if m.err != nil && !fault.Is(m.err, fault.UnsafeMessage) {
		return nil, m.err
	}
	for _, chunk := range m.chunks {
		view.Chunks = append(view.Chunks, ciphertext(chunk))
	}
	view.Message.Ciphertext = new(ciphertext(m.record.Ciphertext))
	if !m.content.Secret.IsZero() && m.record.To == in.wallet() {
		view.Access = in.keep(ctx, m)
	}
	return view, nil
}

// show decrypts the messages whose records have been read, and returns what an agent may see.
func (in Inbox) show(ctx context.Context, head node.Head, messages []*message) ([]api.Message, error) {
	if err := in.decrypt(ctx, head, messages); err != nil {
		return nil, err
	}
	known, err := in.Keeper.Secrets()
	if err != nil {
		return nil, err
	}
	received := false
	for _, m := range messages {
		received = received || m.err == nil && m.record.From != in.wallet()
		if !m.content.Secret.IsZero() {
			known = append(known, m.content.Secret)
		}
	}
	if received {
		if err := in.BeforeReceived(); err != nil {
			return nil, err
		}
	}
	var views []api.Message
	for _, m := range messages {
		views = append(views, m.view(known))
	}
	return views, nil
}

func (m *message) view(known []secret.Secret) api.Message {
	view := api.Message{Message: api.MessageRecord{ID: m.id.String()}}
	if r := m.record; r.From != (common.Address{}) {
		view.Message.From, view.Message.To, view.Message.ChunkCount = r.From, r.To, r.ChunkCount
		view.Message.Timestamp, view.Message.Epoch = strconv.FormatUint(r.Timestamp, 10), strconv.FormatUint(r.Epoch, 10)
	}
	if m.err != nil {
		view.Unreadable = fault.From(m.err).Message
	} else {
		view.Plaintext = m.content.View(known)
	}
	return view
}

func ciphertext(chunk coti.CTString) (shown api.Ciphertext) {
	for _, cell := range chunk.Value {
		shown.Value = append(shown.Value, cell.String())
	}
	return shown
}

func (in Inbox) keep(ctx context.Context, m *message) *api.AccessCheck {
	id := orderID(m.content.Order)
	if id.IsZero() {
		return &api.AccessCheck{Detail: "Nothing was kept: the message names no ChainWhisper order."}
	}
	err := in.Keeper.Receive(ctx, in.Node, id, m.record.From, m.content.Secret)
	switch {
	case err == nil:
		return &api.AccessCheck{Verified: true, Order: id, Detail: "The secret is kept, and a fill will use it. Check the order's terms with chainwhisper_private_state first."}
	case fault.Is(err, fault.UnsafeMessage):
		return &api.AccessCheck{Detail: "Nothing was kept: " + fault.From(err).Message + "."}
	case fault.Is(err, fault.NotFound):
		return &api.AccessCheck{Detail: "Nothing was kept: the order does not exist, or holds a token that is not verified."}
	}
	return &api.AccessCheck{Detail: "Nothing was kept: the secret could not be checked and stored just now. Read the message again."}
}

// orderID returns the zero ID unless a message names an order on one of the four escrows.
func orderID(named *negotiation.Order) order.ID {
	if named == nil {
		return order.ID{}
	}
	escrow, known := order.EscrowAt(named.Escrow)
	if !known {
		return order.ID{}
	}
	return order.NewID(escrow, named.LocalID)
}

var (
	errNoMessage = fault.New(fault.NotFound, "the wallet has sent or received no message with this number").
			At("messageId").Then("Take message.id from chainwhisper_list_order_messages.")
	errGarbled = fault.New(fault.UnsafeMessage, "the message does not decrypt with the wallet's privacy key")
)

// record is the contract's view of a message, with its first chunk.
type record struct {
	Id               *big.Int // named as in the ABI
	From, To         common.Address
	Timestamp, Epoch uint64
	ChunkCount       uint32
	Ciphertext       coti.CTString
}

// message is one message on its way from the chain. Once err is set it goes no further.
type message struct {
	id      *big.Int
	record  record
	further []node.Result[coti.CTString]
	chunks  []coti.CTString
	content negotiation.Received
	err     error
}

func (in Inbox) queueRecords(messages []*message) func(*node.Batch) {
	return func(b *node.Batch) {
		for _, m := range messages {
			result := node.ViewAs[record](b, in.wallet(), contract.Of(manifest.Messaging), "getMessage", m.id)
			b.After(func() error {
				m.record, m.err = result.Get()
				m.err = in.checkRecord(m)
				return nil
			})
		}
	}
}

func (in Inbox) checkRecord(m *message) error {
	r := m.record
	switch _, reverted := node.Reverted(m.err); {
	case reverted:
		return errNoMessage
	case m.err != nil:
		return m.err
	case r.Id.Cmp(m.id) != 0 || r.From != in.wallet() && r.To != in.wallet():
		return errNoMessage
	case r.ChunkCount == 0 || r.ChunkCount > coti.MaxChunks:
		return errGarbled
	}
	return nil
}

// decrypt reads the further chunks of all the messages in one batch, and opens each message.
func (in Inbox) decrypt(ctx context.Context, head node.Head, messages []*message) error {
	err := in.Node.ReadAt(ctx, head, func(b *node.Batch) {
		for _, m := range messages {
			for index := int64(1); m.err == nil && index < int64(m.record.ChunkCount); index++ {
				m.further = append(m.further, node.ViewAs[coti.CTString](b, in.wallet(), contract.Of(manifest.Messaging), "getMessageChunk", m.id, big.NewInt(index)))
			}
		}
	})
	if err != nil {
		return err
	}
	for _, m := range messages {
		if m.err == nil {
			m.err = m.open(in.Keeper.Key())
		}
	}
	return nil
}

func (m *message) open(key coti.Key) error {
	m.chunks = []coti.CTString{m.record.Ciphertext}
	for _, result := range m.further {
		chunk, err := result.Get()
		if err != nil {
			return err
		}
		m.chunks = append(m.chunks, chunk)
	}
	text, err := key.DecryptMessage(m.chunks)
	if err != nil {
		return errGarbled
	}
	m.content = negotiation.Read(text)
	return nil
}
