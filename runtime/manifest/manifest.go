// Package manifest is everything that the programs take on trust about a network:
// its addresses, code hashes and assets. Both networks are compiled in; no file,
// plan or node can add to them.
package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// Key names a contract whose code is pinned.
type Key string

// The contracts that are not tokens or bridges.
const (
	Registry        Key = "registry"
	StandardEscrow  Key = "standardEscrow"
	PrivateEscrow   Key = "privateEscrow"
	DirectEscrow    Key = "directEscrow"
	RecurringEscrow Key = "recurringEscrow"
	Reader          Key = "reader"
	HistoryReader   Key = "historyReader"
	Onboarding      Key = "cotiAccountOnboarding"
	Messaging       Key = "cotiPrivateMessaging"
)

// Escrows lists the four escrows in the registry's order.
var Escrows = []Key{StandardEscrow, PrivateEscrow, DirectEscrow, RecurringEscrow}

// Contract is a deployment whose code is compared with CodeHash before it is written to.
type Contract struct {
	Key       Key            `json:"key"`
	Address   common.Address `json:"address"`
	CodeHash  common.Hash    `json:"codeHash"`
	Size      int            `json:"bytes"`
	Selectors []string       `json:"selectors,omitempty"`
}

// BridgeKind tells the three Privacy Portal interfaces apart.
type BridgeKind string

// The kinds of bridge.
const (
	NativeBridge BridgeKind = "native"
	TokenBridge  BridgeKind = "erc20"
	WispBridge   BridgeKind = "wisp"
)

// Bridge is one Privacy Portal pair.
type Bridge struct {
	Pair    string     `json:"pair"`
	Kind    BridgeKind `json:"kind"`
	Key     Key        `json:"key"`
	Public  *Asset     `json:"public"`
	Private *Asset     `json:"private"`
}

// Provider says who runs the bridge.
func (b Bridge) Provider() string {
	if b.Kind == WispBridge {
		return "chainwhisper"
	}
	return "official-coti"
}

// Manifest describes one network. It is shared and must not be changed.
type Manifest struct {
	Name    string
	ChainID uint64
	// Simulated marks the sandbox, whose results and windows are labelled.
	Simulated bool
	// RPCURL and the two feed addresses are defaults. A sandbox has none: its listener serves them.
	RPCURL         string
	CarbonURL      string
	HyperliquidURL string
	// Explorer is empty where there is none.
	Explorer   string
	LinkOrigin string
	CapturedAt string
	Oracle     common.Address
	Contracts  []Contract
	Bridges    []Bridge
}

// Mainnet returns COTI Mainnet.
var Mainnet = sync.OnceValue(func() *Manifest {
	m := deployment(func(_ Key, recorded string) string { return recorded })
	m.Name, m.ChainID = "COTI Mainnet", 2632500
	m.RPCURL = "https://mainnet.coti.io/rpc"
	m.CarbonURL = "https://api.carbondefi.xyz"
	m.HyperliquidURL = "https://api.hyperliquid.xyz"
	m.Explorer = "https://mainnet.cotiscan.io"
	m.LinkOrigin = "https://chainwhisper.chat"
	m.CapturedAt = capturedAt
	return m
})

// Sandbox returns the embedded chain: mainnet's addresses with other code and another
// chain id, so that nothing signed for it is valid on mainnet.
var Sandbox = sync.OnceValue(func() *Manifest {
	m := deployment(func(key Key, _ string) string { return sandboxCodeHashes[key] })
	m.Name, m.ChainID, m.Simulated = "ChainWhisper Sandbox (SIMULATED)", 926325001, true
	m.LinkOrigin = "https://sandbox.invalid"
	return m
})

func deployment(codeHash func(key Key, recorded string) string) *Manifest {
	m := &Manifest{Oracle: common.HexToAddress(oracleAddress)}
	for _, c := range deployedContracts {
		m.Contracts = append(m.Contracts, Contract{
			Key:       c.key,
			Address:   common.HexToAddress(c.address),
			CodeHash:  common.HexToHash(codeHash(c.key, c.codeHash)),
			Size:      c.size,
			Selectors: strings.Fields(recordedSelectors[c.key]),
		})
	}
	for _, b := range deployedBridges {
		m.Bridges = append(m.Bridges, Bridge{b.pair, b.kind, b.key, MustAsset(b.public), MustAsset(b.private)})
	}
	return m
}

// Contract returns the contract with this key, if there is one.
func (m *Manifest) Contract(key Key) (Contract, bool) {
	for _, c := range m.Contracts {
		if c.Key == key {
			return c, true
		}
	}
	return Contract{}, false
}

// Address returns where a contract is deployed, which is the same on both networks.
// It is the zero address for an unknown key.
func (k Key) Address() common.Address {
	c, _ := Mainnet().Contract(k)
	return c.Address
}

// KeyAt returns the key of the pinned contract at an address.
func KeyAt(address common.Address) (Key, bool) {
	for _, c := range Mainnet().Contracts {
		if c.Address == address {
			return c.Key, true
		}
	}
	return "", false
}

// Bridge returns the Privacy Portal pair with this id.
func (m *Manifest) Bridge(pair string) (Bridge, bool) {
	for _, b := range m.Bridges {
		if b.Pair == pair {
			return b, true
		}
	}
	return Bridge{}, false
}

// Hash identifies the chain, contracts and assets that plans, policies and receipts are bound to.
func (m *Manifest) Hash() common.Hash {
	digest := sha256.New()
	// Encoding these plain values into a hash cannot fail.
	_ = json.NewEncoder(digest).Encode(struct {
		ChainID   uint64
		Oracle    common.Address
		Contracts []Contract
		Assets    []Description
		Bridges   []Bridge
	}{m.ChainID, m.Oracle, m.Contracts, Descriptions(), m.Bridges})
	return common.Hash(digest.Sum(nil))
}

// TransactionLink returns the explorer's page for a transaction, or "" with no explorer.
func (m *Manifest) TransactionLink(hash common.Hash) string {
	if m.Explorer == "" {
		return ""
	}
	return m.Explorer + "/tx/" + hash.Hex()
}
