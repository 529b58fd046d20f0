// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Escrow.sol";
import "./Hidden.sol";

/// The two inventories of each recurring order, public or hidden, and the maker's snapshots of them.
abstract contract RecurringInventory is Escrow {
    uint256 internal constant BASE = 0;
    uint256 internal constant QUOTE = 1;
    uint8 internal constant VISIBLE = 0;

    struct Snapshot {
        uint256 sequence;
        bool initialized;
        utUint256 baseInventory;
        utUint256 quoteInventory;
    }

    struct Inventory {
        uint8 mode;
        uint64 sequence;
        uint256[2] plain;
        // Each is both the escrow's record and the maker's snapshot. It stays zero on a public leg.
        utUint256[2] hidden;
    }

    mapping(uint256 id => Inventory) internal inventories;

    event RecurringOrderInventorySettled(
        uint256 indexed orderId,
        address indexed maker,
        uint256 publicBaseAmount,
        uint256 publicQuoteAmount,
        bool settledPrivateBase,
        bool settledPrivateQuote
    );
    event PrivateRecurringInventorySnapshot(
        uint256 indexed orderId, address indexed recipient, utUint256 baseInventory, utUint256 quoteInventory
    );
    event PrivateRecurringAccountSnapshotUpdated(
        uint256 indexed orderId,
        address indexed recipient,
        uint256 sequence,
        utUint256 baseInventory,
        utUint256 quoteInventory
    );

    error InsufficientInventory();

    function offboardPrivateBaseInventoryForMaker(uint256 id) external view returns (utUint256 memory) {
        return getRecurringAccountSnapshot(id, _existing(id).maker).baseInventory;
    }

    function offboardPrivateQuoteInventoryForMaker(uint256 id) external view returns (utUint256 memory) {
        return getRecurringAccountSnapshot(id, _existing(id).maker).quoteInventory;
    }

    /// Only the maker of a hidden order has a snapshot.
    function getRecurringAccountSnapshot(uint256 id, address account) public view returns (Snapshot memory snapshot) {
        _requireCaller(account);
        Inventory storage held = inventories[id];
        if (_existing(id).maker == account && held.mode != VISIBLE) {
            snapshot = Snapshot(held.sequence, true, held.hidden[BASE], held.hidden[QUOTE]);
        }
    }

    function _isHidden(uint256 id, uint256 leg) internal view returns (bool) {
        return inventories[id].mode != VISIBLE && orders[id].assets[leg].assetType == PRIVATE_TOKEN;
    }

    function _nativePart(uint256 id, uint256 base, uint256 quote) internal view returns (uint256) {
        return Custody.native(orders[id].assets[BASE], base) + Custody.native(orders[id].assets[QUOTE], quote);
    }

    /// Opens one amount of a hidden create or fill. The slot that does not carry it must hold zero.
    function _amount(uint256 id, uint256 leg, uint256 plain, itUint256 calldata encrypted) internal returns (gtUint256) {
        gtUint256 hidden = Mpc.validate(encrypted);
        if (_isHidden(id, leg)) {
            require(plain == 0, InvalidTerms());
            return hidden;
        }
        require(hidden.eq(Mpc.setPublic(0)).decrypt(), InvalidTerms());
        return Mpc.setPublic(plain);
    }

    function _stock(uint256 id, uint256 leg) internal returns (gtUint256) {
        return Mpc.onBoard(inventories[id].hidden[leg].ciphertext);
    }

    function _takeIn(uint256 id, uint256 leg, uint256 amount) internal {
        inventories[id].plain[leg] += amount;
        Custody.pull(orders[id].assets[leg], address(this), amount);
    }

    function _payOut(uint256 id, uint256 leg, uint256 amount) internal {
        require(amount <= inventories[id].plain[leg], InsufficientInventory());
        inventories[id].plain[leg] -= amount;
        Custody.push(orders[id].assets[leg], msg.sender, amount);
    }

    function _takeInHidden(uint256 id, uint256 leg, gtUint256 amount) internal {
        _setStock(id, leg, _stock(id, leg).add(amount));
        Custody.pullHidden(orders[id].assets[leg].token, address(this), amount);
    }

    function _payOutHidden(uint256 id, uint256 leg, gtUint256 amount) internal {
        gtUint256 stock = _stock(id, leg);
        require(amount.le(stock).decrypt(), InsufficientInventory());
        _setStock(id, leg, stock.sub(amount));
        Custody.pushHidden(orders[id].assets[leg].token, msg.sender, amount);
    }

    /// Applies one leg of an edit. A hidden leg takes only the encrypted slots, and any other only the plain ones.
    function _adjust(
        uint256 id,
        uint256 leg,
        uint256 add,
        itUint256 calldata encryptedAdd,
        uint256 remove,
        itUint256 calldata encryptedRemove
    ) internal {
        if (_isHidden(id, leg)) {
            _takeInHidden(id, leg, _amount(id, leg, add, encryptedAdd));
            _payOutHidden(id, leg, _amount(id, leg, remove, encryptedRemove));
        } else {
            Hidden.requireEmpty(encryptedAdd);
            Hidden.requireEmpty(encryptedRemove);
            _takeIn(id, leg, add);
            _payOut(id, leg, remove);
        }
    }

    /// Pays both inventories out to the caller.
    function _settle(uint256 id) internal {
        uint256[2] memory plain = inventories[id].plain;
        for (uint256 leg; leg < 2; leg++) {
            if (_isHidden(id, leg)) _payOutHidden(id, leg, _stock(id, leg));
            else _payOut(id, leg, plain[leg]);
        }
        emit RecurringOrderInventorySettled(
            id, msg.sender, plain[BASE], plain[QUOTE], _isHidden(id, BASE), _isHidden(id, QUOTE)
        );
        _announceSnapshot(id);
    }

    function _announceSnapshot(uint256 id) internal {
        Inventory storage held = inventories[id];
        if (held.mode == VISIBLE) return;
        utUint256[2] memory hidden = held.hidden;
        emit PrivateRecurringInventorySnapshot(id, orders[id].maker, hidden[BASE], hidden[QUOTE]);
        emit PrivateRecurringAccountSnapshotUpdated(id, orders[id].maker, ++held.sequence, hidden[BASE], hidden[QUOTE]);
    }

    function _setStock(uint256 id, uint256 leg, gtUint256 stock) private {
        inventories[id].hidden[leg] = stock.offBoardCombined(orders[id].maker);
    }
}
