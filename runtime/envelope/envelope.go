// Package envelope carries a plan from the planner to the signer by reference.
//
// The plan is encrypted and authenticated under the pairing key and left in the state directory;
// the agent sees only its Envelope. The seal shows that a plan came through this account's
// planner unchanged. It does not make the plan trustworthy, so the signer checks it all again.
package envelope

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/timefmt"
)

// Version names the envelope's format.
const Version = "ActionEnvelopeV1"

// Lifetime is the longest that a plan lives, whatever it claims.
const Lifetime = 15 * time.Minute

const (
	maxIDLength = 128
	prepareNext = "Prepare the action again and pass the new operationId."
)

// Envelope is what an agent holds of a plan.
type Envelope struct {
	Version     string `json:"version" required:"true" desc:"Always ActionEnvelopeV1."`
	OperationID string `json:"operationId" required:"true" desc:"The plan's id."`
	// OperationHash is keyed, so it tells nothing about the plan's private amounts.
	OperationHash common.Hash `json:"operationHash" required:"true" desc:"The plan's hash, unchanged."`
	ExpiresAt     string      `json:"expiresAt" required:"true" desc:"When the plan lapses, unchanged."`
	Summary       string      `json:"summary" required:"true" desc:"The plan's summary, unchanged."`
}

// Match refuses an agent's copy that differs from the sealed envelope.
func (e Envelope) Match(agents Envelope) error {
	var field string
	switch {
	case agents.Version != e.Version:
		return fault.New(fault.EnvelopeInvalid, "envelope.version must be %s", Version).At("envelope.version").Then(prepareNext)
	case agents.OperationID != e.OperationID:
		field = "operationId"
	case agents.OperationHash != e.OperationHash:
		field = "operationHash"
	case agents.ExpiresAt != e.ExpiresAt:
		field = "expiresAt"
	case agents.Summary != e.Summary:
		field = "summary"
	default:
		return nil
	}
	return fault.New(fault.EnvelopeTampered, "envelope.%s differs from the plan that was prepared", field).
		At("envelope." + field).Then("Pass the envelope unchanged, or only its operationId.")
}

// CheckID refuses text that cannot be an operation's id.
func CheckID(id string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	}
	if id == "" || len(id) > maxIDLength || strings.ContainsFunc(id, foreign) {
		return fault.New(fault.EnvelopeInvalid, "operationId must be 1 to %d letters, digits, dots, hyphens and underscores", maxIDLength).
			At("operationId").Then("Pass the operationId of a prepare result, unchanged.")
	}
	return nil
}

// Plan is an opened envelope.
type Plan[T any] struct {
	Envelope Envelope
	Wallet   common.Address
	IssuedAt time.Time
	// Deadline is when the plan goes stale: its expiry, at most Lifetime after issue, less the skew.
	Deadline time.Time
	Payload  T
}

// For refuses a plan that was prepared for another wallet.
func (p Plan[T]) For(wallet common.Address) error {
	if p.Wallet != wallet {
		return fault.New(fault.WalletMismatch, "the plan was prepared for another wallet than the app's").
			At("wallet").Then("Prepare the action again without a wallet argument.")
	}
	return nil
}

// CheckFresh refuses a plan whose deadline has come. The signer calls it again before each signature.
func CheckFresh(deadline, now time.Time) error {
	// Round drops the monotonic reading, which stands still while the computer sleeps.
	switch left := deadline.Round(0).Sub(now); {
	case left <= 0:
		return fault.New(fault.EnvelopeExpired, "the plan has expired").Then(prepareNext)
	case left > Lifetime+time.Minute:
		return fault.New(fault.EnvelopeExpired, "the clock has been set back since the plan was made").Then(prepareNext)
	}
	return nil
}

// Folder is where a network's directory keeps its plans.
const Folder = "plans"

// A plan's file is one byte of format, a fingerprint of the pairing key, and the sealed JSON.
const (
	fileFormat      = 1
	fingerprintSize = 8
	headerSize      = 1 + fingerprintSize
	fileSuffix      = ".plan"
)

// Box holds one network's plans, whose payload is T. It is safe for concurrent use.
type Box[T any] struct {
	// Now is the clock.
	Now func() time.Time

	network config.Network
	folder  string
	header  []byte
	cipher  cipher.AEAD
}

// sealed is the encrypted content of a plan's file.
type sealed struct {
	Wallet       common.Address  `json:"wallet"`
	ChainID      uint64          `json:"chainId"`
	ManifestHash common.Hash     `json:"manifestHash"`
	IssuedAt     time.Time       `json:"issuedAt"`
	ExpiresAt    time.Time       `json:"expiresAt"`
	Summary      string          `json:"summary"`
	Payload      json.RawMessage `json:"payload"`
}

// NewBox opens a network's plans, creating its directory and pairing key if need be.
// It is cheap enough to call for each tool call.
func NewBox[T any](network config.Network) (*Box[T], error) {
	folder := filepath.Join(network.Directory, Folder)
	for _, directory := range []string{network.Directory, folder} {
		if err := config.MakeDirectory(directory); err != nil {
			return nil, err
		}
	}
	secret, err := pairingSecret(network)
	if err != nil {
		return nil, err
	}
	derived, err := hkdf.Key(sha256.New, []byte(secret), nil, "chainwhisper/plan/1", 32+fingerprintSize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	header := append([]byte{fileFormat}, derived[32:]...)
	return &Box[T]{Now: time.Now, network: network, folder: folder, header: header, cipher: aead}, nil
}

// Seal stores a plan under a new id. It lives for Lifetime, or until expiry if that is set and sooner.
// The summary is shown to the agent, so it must hold no private amount.
func (b *Box[T]) Seal(payload T, wallet common.Address, summary string, expiry time.Time) (Envelope, error) {
	now := b.Now()
	if latest := now.Add(Lifetime); expiry.IsZero() || expiry.After(latest) {
		expiry = latest
	}
	content := sealed{
		Wallet: wallet, ChainID: b.network.Manifest.ChainID, ManifestHash: b.network.Manifest.Hash(),
		IssuedAt: now, ExpiresAt: expiry.Truncate(time.Millisecond), Summary: summary,
	}
	var err error
	if content.Payload, err = json.Marshal(payload); err != nil {
		return Envelope{}, fmt.Errorf("encode the plan: %w", err)
	}
	id := uuid.NewString()
	file, err := b.encrypt(id, content)
	if err != nil {
		return Envelope{}, err
	}
	if err := config.WriteFile(b.path(id), file); err != nil {
		return Envelope{}, err
	}
	return content.envelope(id, file), nil
}

func (b *Box[T]) encrypt(id string, content sealed) ([]byte, error) {
	plain, err := json.Marshal(content)
	if err != nil {
		return nil, fmt.Errorf("encode the plan: %w", err)
	}
	return append(b.header[:headerSize:headerSize], b.cipher.Seal(nil, nil, plain, []byte(id))...), nil
}

func (s sealed) envelope(id string, file []byte) Envelope {
	return Envelope{
		Version: Version, OperationID: id, OperationHash: sha256.Sum256(file),
		ExpiresAt: timefmt.Format(s.ExpiresAt), Summary: s.Summary,
	}
}

// Open returns a plan that is intact, fresh and meant for this network.
// The caller still checks the wallet, with Plan.For.
func (b *Box[T]) Open(id string) (Plan[T], error) {
	content, file, err := b.unseal(id)
	if err != nil {
		return Plan[T]{}, err
	}
	now, skew := b.Now(), b.network.Config.ExpirySkew
	switch {
	case content.ChainID != b.network.Manifest.ChainID:
		return Plan[T]{}, invalid("the plan was prepared for another network")
	case content.ManifestHash != b.network.Manifest.Hash():
		return Plan[T]{}, fault.New(fault.RegistryChanged, "the planner and the app know different contracts").
			Then("Ask the owner to update both to one release and restart the MCP client.")
	case content.IssuedAt.After(now.Add(skew)):
		return Plan[T]{}, fault.New(fault.EnvelopeExpired, "the plan is dated in the future; the clock may have changed").Then(prepareNext)
	}
	plan := Plan[T]{
		Envelope: content.envelope(id, file), Wallet: content.Wallet, IssuedAt: content.IssuedAt,
		Deadline: content.IssuedAt.Add(min(content.ExpiresAt.Sub(content.IssuedAt), Lifetime)).Add(-skew),
	}
	if err := CheckFresh(plan.Deadline, now); err != nil {
		return Plan[T]{}, err
	}
	if json.Unmarshal(content.Payload, &plan.Payload) != nil {
		return Plan[T]{}, invalid("the plan's content cannot be read")
	}
	return plan, nil
}

func (b *Box[T]) unseal(id string) (content sealed, file []byte, err error) {
	if err := CheckID(id); err != nil {
		return content, nil, err
	}
	file, err = config.ReadFile(b.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return content, nil, fault.New(fault.OperationNotFound, "no plan has this id: it is mistyped, has expired, or is for another network").
			At("operationId").Then(prepareNext)
	}
	if err != nil {
		return content, nil, err
	}
	tampered := fault.New(fault.EnvelopeTampered, "the stored plan has been changed").Then(prepareNext)
	switch {
	case len(file) < headerSize:
		return content, nil, tampered
	case file[0] != fileFormat:
		return content, nil, invalid("the plan is in a format that this release does not read")
	case string(file[:headerSize]) != string(b.header):
		return content, nil, fault.New(fault.PairingFailed, "the plan was sealed under another pairing key").
			Then("Ask the owner to give the planner and the app the same pairing settings, then prepare again.")
	}
	plain, err := b.cipher.Open(nil, nil, file[headerSize:], []byte(id))
	if err != nil {
		return content, nil, tampered
	}
	if json.Unmarshal(plain, &content) != nil {
		return content, nil, invalid("the plan's content cannot be read")
	}
	return content, file, nil
}

func invalid(message string) error {
	return fault.New(fault.EnvelopeInvalid, "%s", message).Then(prepareNext)
}

// Remove deletes a plan. One that is already gone is no error.
func (b *Box[T]) Remove(id string) error {
	if err := CheckID(id); err != nil {
		return err
	}
	return remove(b.path(id))
}

// RemoveExpired deletes the plans, and leftovers of interrupted writes, that are older than Lifetime.
func (b *Box[T]) RemoveExpired() error {
	entries, err := os.ReadDir(b.folder)
	for _, entry := range entries {
		info, statErr := entry.Info()
		if statErr == nil && strings.Contains(entry.Name(), fileSuffix) && b.Now().Sub(info.ModTime()).Abs() > Lifetime {
			err = errors.Join(err, remove(filepath.Join(b.folder, entry.Name())))
		}
	}
	return err
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// path has a prefix so that no id can spell a Windows device, such as CON.
func (b *Box[T]) path(id string) string { return filepath.Join(b.folder, "op-"+id+fileSuffix) }

// pairingSecret returns the secret that planner and signer share. Whoever is first creates it.
func pairingSecret(network config.Network) (string, error) {
	if network.Config.PairingSecret != "" {
		return network.Config.PairingSecret, nil
	}
	path := cmp.Or(network.Config.PairingFile, filepath.Join(network.Directory, "pairing.key"))
	data, err := config.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, 32)
		_, _ = rand.Read(random) // It never fails.
		err = config.CreateFile(path, []byte(base64.RawURLEncoding.EncodeToString(random)+"\n"))
		if err == nil || errors.Is(err, fs.ErrExist) {
			data, err = config.ReadFile(path)
		}
	}
	if err != nil {
		return "", fault.From(err).Recoded(fault.PairingFailed)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(secret) < config.MinPairingSecret {
		return "", fault.New(fault.PairingFailed, "the pairing key in %s is damaged", path).
			Then("Ask the owner to delete that file and restart the app. Only plans not yet executed are lost.")
	}
	return secret, nil
}
