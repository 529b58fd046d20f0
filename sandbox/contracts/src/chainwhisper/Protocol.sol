// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

// The vocabulary that the ChainWhisper models share. The models rest on the deployed ABIs
// and on what clients do, not on the contracts' source: see docs/assumptions.md.

uint8 constant NATIVE = 0;
uint8 constant PRIVATE_TOKEN = 2;

// The states of a one-off order.
uint8 constant OPEN = 1;
uint8 constant FILLED = 2;
uint8 constant CANCELLED = 3;
uint8 constant DECLINED = 4;
uint8 constant EXPIRED = 5;

uint256 constant MAX_PAGE = 100;

struct Asset {
    uint8 assetType;
    address token;
}

struct AssetAmount {
    uint8 assetType;
    address token;
    uint256 amount;
}

struct Contracts {
    address standardEscrow;
    address privateEscrow;
    address directEscrow;
    address recurringEscrow;
    address reader;
    address historyReader;
}

struct DeskItem {
    address contractAddress;
    uint256 localId;
    uint8 kind;
    address maker;
    address taker;
    uint8 status;
    bool isPublic;
    bool hiddenAmount;
    bool hasPrivateInventory;
    uint256 lastActivityBlock;
}

/// The lists of ids that an escrow keeps. Maker, Taker and Filler are numbered as history roles are.
enum Index {
    Open,
    Maker,
    Taker,
    Filler,
    Pair,
    Counter
}

// Errors that the deployed contracts are known to have.
error AccessSecretRequired();
error InsufficientFee();
error InvalidAddress();
error InvalidFillAmount();
error InvalidNativeValue();
error InvalidOrder();
error TransferFailed();

// The deployed contracts have more, under names that are not known. No client may rely on these.
error InvalidState();
error InvalidTerms();
error NotAllowed();
error OutputBelowMinimum();

function assetOf(AssetAmount calldata leg) pure returns (Asset memory) {
    return Asset(leg.assetType, leg.token);
}

function withAmount(Asset storage asset, uint256 amount) view returns (AssetAmount memory) {
    return AssetAmount(asset.assetType, asset.token, amount);
}

function keyOf(address account) pure returns (bytes32) {
    return bytes32(uint256(uint160(account)));
}

/// Returns how many of a list's rows a page holds, and the next offset, which is 0 at the end.
function pageOf(uint256 total, uint256 offset, uint256 limit) pure returns (uint256 size, uint256 nextOffset) {
    if (offset >= total || limit == 0) return (0, 0);
    size = limit < MAX_PAGE ? limit : MAX_PAGE;
    if (size >= total - offset) return (total - offset, 0);
    return (size, offset + size);
}

abstract contract Versioned {
    function contractVersion() external pure returns (string memory) {
        return "model";
    }

    /// No feature name is known.
    function supportsFeature(bytes32) external pure returns (bool) {
        return false;
    }
}
