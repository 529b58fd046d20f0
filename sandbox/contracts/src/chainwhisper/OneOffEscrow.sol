// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Escrow.sol";

/// The lifecycle and the edit chains that the standard, private and direct escrows share.
abstract contract OneOffEscrow is Escrow {
    uint256 internal constant OFFER = 0;
    uint256 internal constant REQUEST = 1;

    mapping(uint256 id => uint256) public replacementTradeId;
    mapping(uint256 id => uint256) public replacesTradeId;
    mapping(uint256 id => uint256) private roots;

    function cancelTrade(uint256 tradeId) external {
        _requireCaller(_existing(tradeId).maker);
        _end(tradeId, CANCELLED);
    }

    function declineTrade(uint256 tradeId) external {
        _requireCaller(_existing(tradeId).taker);
        _end(tradeId, DECLINED);
    }

    function reclaimExpiredTrade(uint256 tradeId) external {
        require(_effectiveStatus(_existing(tradeId)) == EXPIRED, InvalidState());
        _end(tradeId, EXPIRED);
    }

    function nextTradeId() external view returns (uint256) {
        return lastId + 1;
    }

    function getTradeIdsForMaker(address maker, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Maker, keyOf(maker), offset, limit);
    }

    function getTradeIdsForTaker(address taker, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Taker, keyOf(taker), offset, limit);
    }

    function getTradeIdsForFiller(address filler, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Filler, keyOf(filler), offset, limit);
    }

    /// Returns what is left of the deposit to the maker.
    function _refund(uint256 id) internal virtual;

    /// Emits the escrow's event for a cancelled, declined or reclaimed order.
    function _announceEnd(uint256 id, uint8 status) internal virtual;

    function _end(uint256 id, uint8 status) internal {
        _close(id, status);
        _announceEnd(id, status);
    }

    /// Closes an order that still holds its deposit, whether or not it has expired.
    function _close(uint256 id, uint8 status) internal {
        require(orders[id].status == OPEN, InvalidState());
        _setStatus(id, status);
        _refund(id);
    }

    /// Marks an order filled by the caller, who becomes its taker.
    function _complete(uint256 id) internal {
        _setStatus(id, FILLED);
        orders[id].taker = msg.sender;
    }

    /// Cancels the caller's live order in favour of the next one to be opened.
    function _replace(uint256 original) internal {
        _requireCaller(_live(original).maker);
        _end(original, CANCELLED);
        uint256 next = lastId + 1;
        replacementTradeId[original] = next;
        replacesTradeId[next] = original;
        roots[next] = _root(original);
    }

    function _root(uint256 id) internal view returns (uint256) {
        return roots[id] == 0 ? id : roots[id];
    }
}
