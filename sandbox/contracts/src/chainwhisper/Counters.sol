// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./OneOffEscrow.sol";

/// Counters and their siblings, as the standard and direct escrows keep them.
abstract contract Counters is OneOffEscrow {
    mapping(uint256 id => uint256) public counterParentTradeId;
    /// Zero when the parent is in this escrow.
    mapping(uint256 id => address) internal parentEscrows;

    event CounterTradeRegistered(uint256 indexed parentTradeId, uint256 indexed counterTradeId);
    event CounterTradeSuperseded(
        uint256 indexed parentTradeId, uint256 indexed previousCounterTradeId, uint256 indexed nextCounterTradeId
    );
    event CounterTradeAccepted(uint256 indexed counterTradeId, uint256 indexed parentTradeId, address indexed taker);
    event ParentTradeClosedByCounter(uint256 indexed parentTradeId, uint256 indexed counterTradeId, uint8 parentStatus);
    event SiblingCounterClosed(
        uint256 indexed parentTradeId,
        uint256 indexed acceptedCounterTradeId,
        uint256 indexed siblingCounterTradeId,
        uint8 siblingStatus
    );

    function rootTradeId(uint256 tradeId) external view returns (uint256) {
        return _root(tradeId);
    }

    /// Returns the maker of an order of this escrow that the caller may counter.
    function _counterable(uint256 parent) internal view returns (address) {
        require(counterParentTradeId[parent] == 0, InvalidState());
        return _fillable(parent).maker;
    }

    function _registerCounter(uint256 id, address parentEscrow, uint256 parent) internal {
        counterParentTradeId[id] = parent;
        parentEscrows[id] = parentEscrow;
        _append(Index.Counter, _family(parentEscrow, parent), id);
        emit CounterTradeRegistered(parent, id);
    }

    /// Declines a counter that the caller is answering, and returns its maker.
    function _declineCountered(uint256 countered) internal returns (address) {
        require(counterParentTradeId[countered] != 0, InvalidState());
        address maker = _fillable(countered).maker;
        _end(countered, DECLINED);
        return maker;
    }

    function _registerReply(uint256 id, uint256 countered) internal {
        uint256 parent = counterParentTradeId[countered];
        _registerCounter(id, parentEscrows[countered], parent);
        emit CounterTradeSuperseded(parent, countered, id);
    }

    /// Closes the parent of a counter that has just been filled, and declines its siblings.
    function _closeFamily(uint256 id) internal {
        uint256 parent = counterParentTradeId[id];
        require(parent != 0, InvalidState());
        emit CounterTradeAccepted(id, parent, msg.sender);
        _closeParent(id, parent);

        uint32[] storage family = _ids(Index.Counter, _family(parentEscrows[id], parent));
        for (uint256 i; i < family.length; i++) {
            uint256 sibling = family[i];
            if (orders[sibling].status != OPEN) continue;
            _close(sibling, DECLINED);
            emit SiblingCounterClosed(parent, id, sibling, DECLINED);
        }
    }

    function _closeParent(uint256 id, uint256 parent) internal virtual {
        _close(parent, CANCELLED);
        emit ParentTradeClosedByCounter(parent, id, CANCELLED);
    }

    /// A view's parentTradeId names a counter's parent, or else the order that an edit replaced.
    function _shownParent(uint256 id) internal view returns (uint256) {
        return counterParentTradeId[id] != 0 ? counterParentTradeId[id] : replacesTradeId[id];
    }

    function _family(address parentEscrow, uint256 parent) internal pure returns (bytes32) {
        return keccak256(abi.encode(parentEscrow, parent));
    }
}
