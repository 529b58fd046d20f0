// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./OneOffEscrow.sol";

struct Trade {
    address maker;
    address taker;
    uint8 status;
    AssetAmount offerAsset;
    AssetAmount requestAsset;
    uint64 createdAt;
    uint64 expiresAt;
}

struct FillState {
    uint256 remainingOfferAmount;
    uint256 remainingRequestAmount;
    uint256 filledOfferAmount;
    uint256 filledRequestAmount;
}

/// What the standard and private escrows share: their orders can be public, and a direct counter can close them.
abstract contract DeskEscrow is OneOffEscrow {
    mapping(address escrow => bool) public trustedDirectCounterEscrow;

    event TradeAccepted(uint256 indexed tradeId, address indexed taker, bool wasOpenPublicTrade);
    event TradeFilled(uint256 indexed tradeId);
    event TradeCancelled(uint256 indexed tradeId, address indexed maker);
    event TradeDeclined(uint256 indexed tradeId, address indexed taker);
    event TradeExpired(uint256 indexed tradeId, address indexed maker, address indexed actor);
    event TrustedDirectCounterEscrowSet(address indexed escrow, bool trusted);
    event ParentTradeClosedByDirectCounter(
        uint256 indexed parentTradeId,
        address indexed directEscrow,
        uint256 indexed directCounterTradeId,
        address counterMaker,
        address counterTaker,
        address acceptedBy,
        uint8 parentStatus
    );

    function setTrustedDirectCounterEscrow(address escrow, bool trusted) external onlyOwner {
        trustedDirectCounterEscrow[escrow] = trusted;
        emit TrustedDirectCounterEscrowSet(escrow, trusted);
    }

    function closeParentTradeByDirectCounter(
        uint256 parentTradeId,
        address counterMaker,
        address counterTaker,
        address acceptedBy,
        address directEscrow,
        uint256 directCounterTradeId
    ) external {
        require(trustedDirectCounterEscrow[msg.sender] && directEscrow == msg.sender, NotAllowed());
        address maker = orders[parentTradeId].maker;
        require(maker == counterMaker || maker == counterTaker, InvalidAddress());
        _close(parentTradeId, CANCELLED);
        emit ParentTradeClosedByDirectCounter(
            parentTradeId, directEscrow, directCounterTradeId, counterMaker, counterTaker, acceptedBy, CANCELLED
        );
    }

    function getOpenPublicTradeIds(uint256 offset, uint256 limit) external view returns (uint256[] memory, uint256) {
        return _page(Index.Open, 0, offset, limit);
    }

    function getRecentTradeIds(uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory ids, uint256 nextOffset)
    {
        uint256 size;
        (size, nextOffset) = pageOf(lastId, offset, limit);
        ids = new uint256[](size);
        for (uint256 i; i < size; i++) {
            ids[i] = lastId - offset - i;
        }
    }

    function _refresh(uint256 id) internal {
        _requireCaller(_live(id).maker);
        _touch(id);
    }

    function _accept(uint256 id) internal {
        Order storage order = orders[id];
        emit TradeAccepted(id, msg.sender, order.isPublic && order.taker == address(0));
        emit TradeFilled(id);
        _complete(id);
    }

    function _announceEnd(uint256 id, uint8 status) internal override {
        if (status == CANCELLED) emit TradeCancelled(id, msg.sender);
        else if (status == DECLINED) emit TradeDeclined(id, msg.sender);
        else emit TradeExpired(id, orders[id].maker, msg.sender);
    }

    function _trade(uint256 id, uint256 offerAmount, uint256 requestAmount) internal view returns (Trade memory) {
        Order storage order = _existing(id);
        return Trade(
            order.maker,
            order.taker,
            order.status,
            withAmount(order.assets[OFFER], offerAmount),
            withAmount(order.assets[REQUEST], requestAmount),
            order.createdAt,
            order.expiresAt
        );
    }
}
