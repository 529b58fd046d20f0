// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Lists.sol";
import "./StandardEscrow.sol";

/// The public desk, a wallet's desk, and standard orders in bulk.
contract Reader is Versioned {
    struct ActivityItem {
        address contractAddress;
        uint256 localId;
        uint8 kind;
        uint8 actionKind;
        address counterparty;
        uint256 blockNumber;
        uint256 sequence;
    }

    /// The private escrow has no list by pair, so a page for one pair leaves its orders out.
    function getPublicDeskPage(
        address standardEscrow,
        address privateEscrow,
        address recurringEscrow,
        uint256 offset,
        uint256 limit,
        bytes32 pairKey,
        uint8 accessFilter
    ) external view returns (DeskItem[] memory, uint256) {
        require(accessFilter == 0, InvalidTerms());
        Index index = pairKey == 0 ? Index.Open : Index.Pair;
        Lists.Source[] memory sources = new Lists.Source[](3);
        sources[0] = Lists.Source(Escrow(standardEscrow), index, pairKey);
        if (pairKey == 0) sources[1] = Lists.Source(Escrow(privateEscrow), index, pairKey);
        sources[2] = Lists.Source(Escrow(recurringEscrow), index, pairKey);
        return _desk(sources, offset, limit);
    }

    function getWalletDeskPageV2(
        address account,
        address standardEscrow,
        address privateEscrow,
        address directEscrow,
        address recurringEscrow,
        uint256 offset,
        uint256 limit
    ) public view returns (DeskItem[] memory, uint256) {
        return _desk(Lists.ofWallet(account, [standardEscrow, privateEscrow, directEscrow, recurringEscrow]), offset, limit);
    }

    function getWalletDeskPage(
        address account,
        address standardEscrow,
        address privateEscrow,
        address recurringEscrow,
        uint256 offset,
        uint256 limit
    ) external view returns (DeskItem[] memory, uint256) {
        return getWalletDeskPageV2(account, standardEscrow, privateEscrow, address(0), recurringEscrow, offset, limit);
    }

    function getWalletActivityPage(
        address account,
        address standardEscrow,
        address privateEscrow,
        address directEscrow,
        address recurringEscrow,
        uint256 offset,
        uint256 limit
    ) external view returns (ActivityItem[] memory items, uint256 nextOffset) {
        Lists.Row[] memory rows;
        (rows, nextOffset) = Lists.page(
            Lists.ofWallet(account, [standardEscrow, privateEscrow, directEscrow, recurringEscrow]), offset, limit
        );
        items = new ActivityItem[](rows.length);
        for (uint256 i; i < rows.length; i++) {
            DeskItem memory item = rows[i].item;
            items[i] = ActivityItem(
                item.contractAddress,
                item.localId,
                item.kind,
                uint8(rows[i].index),
                Lists.counterparty(rows[i]),
                item.lastActivityBlock,
                offset + i + 1
            );
        }
    }

    function getTradeViews(StandardEscrow escrow, uint256[] memory ids) public view returns (StandardView[] memory views) {
        require(ids.length <= MAX_PAGE, InvalidTerms());
        views = new StandardView[](ids.length);
        for (uint256 i; i < ids.length; i++) {
            views[i] = escrow.getTradeView(ids[i]);
        }
    }

    function getOpenPublicTradeViews(StandardEscrow escrow, uint256 offset, uint256 limit)
        external
        view
        returns (StandardView[] memory, uint256)
    {
        (uint256[] memory ids, uint256 nextOffset) = escrow.getOpenPublicTradeIds(offset, limit);
        return (getTradeViews(escrow, ids), nextOffset);
    }

    function getOpenPublicTradeViewsByPair(StandardEscrow escrow, bytes32 pairKey, uint256 offset, uint256 limit)
        external
        view
        returns (StandardView[] memory, uint256)
    {
        (uint256[] memory ids, uint256 nextOffset) = escrow.getOpenPublicTradeIdsByPair(pairKey, offset, limit);
        return (getTradeViews(escrow, ids), nextOffset);
    }

    function getTradeViewsForMaker(StandardEscrow escrow, address maker, uint256 offset, uint256 limit)
        external
        view
        returns (StandardView[] memory, uint256)
    {
        (uint256[] memory ids, uint256 nextOffset) = escrow.getTradeIdsForMaker(maker, offset, limit);
        return (getTradeViews(escrow, ids), nextOffset);
    }

    function getTradeViewsForTaker(StandardEscrow escrow, address taker, uint256 offset, uint256 limit)
        external
        view
        returns (StandardView[] memory, uint256)
    {
        (uint256[] memory ids, uint256 nextOffset) = escrow.getTradeIdsForTaker(taker, offset, limit);
        return (getTradeViews(escrow, ids), nextOffset);
    }

    function getTradeViewsForFiller(StandardEscrow escrow, address filler, uint256 offset, uint256 limit)
        external
        view
        returns (StandardView[] memory, uint256)
    {
        (uint256[] memory ids, uint256 nextOffset) = escrow.getTradeIdsForFiller(filler, offset, limit);
        return (getTradeViews(escrow, ids), nextOffset);
    }

    function _desk(Lists.Source[] memory sources, uint256 offset, uint256 limit)
        private
        view
        returns (DeskItem[] memory items, uint256 nextOffset)
    {
        Lists.Row[] memory rows;
        (rows, nextOffset) = Lists.page(sources, offset, limit);
        items = new DeskItem[](rows.length);
        for (uint256 i; i < rows.length; i++) {
            items[i] = rows[i].item;
        }
    }
}
