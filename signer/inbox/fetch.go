package inbox

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/runtime/node"
)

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
	chunks  []coti.CTString
	content negotiation.Received
	err     error
}

func newMessages(ids []*big.Int) (messages []*message) {
	for _, id := range ids {
		messages = append(messages, &message{id: id})
	}
	return messages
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
	further := make([][]node.Result[coti.CTString], len(messages))
	err := in.Node.ReadAt(ctx, head, func(b *node.Batch) {
		for i, m := range messages {
			further[i] = in.queueChunks(b, m)
		}
	})
	if err != nil {
		return err
	}
	for i, m := range messages {
		if m.err == nil {
			m.err = m.open(in.Keeper.Key(), further[i])
		}
	}
	return nil
}

func (in Inbox) queueChunks(b *node.Batch, m *message) (chunks []node.Result[coti.CTString]) {
	if m.err != nil {
		return nil
	}
	for index := int64(1); index < int64(m.record.ChunkCount); index++ {
		chunks = append(chunks, node.ViewAs[coti.CTString](b, in.wallet(), contract.Of(manifest.Messaging), "getMessageChunk", m.id, big.NewInt(index)))
	}
	return chunks
}

func (m *message) open(key coti.Key, further []node.Result[coti.CTString]) error {
	m.chunks = []coti.CTString{m.record.Ciphertext}
	for _, result := range further {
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
