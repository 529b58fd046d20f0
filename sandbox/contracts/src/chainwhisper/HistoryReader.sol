// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Lists.sol";
import "./Registry.sol";

/// A wallet's orders, one row for each order and role.
contract HistoryReader is Versioned {
    struct HistoryItem {
        address contractAddress;
        uint256 localId;
        uint8 kind;
        uint8 role;
        address counterparty;
        uint8 status;
        uint256 lastActivityBlock;
        uint256 sequence;
        uint8 amountVisibility;
    }

    function getWalletHistoryPage(address account, address registry, uint256 offset, uint256 limit)
        external
        view
        returns (HistoryItem[] memory, uint256)
    {
        Contracts memory c = Registry(registry).getContracts();
        return getWalletHistoryPageFromContracts(
            account, c.standardEscrow, c.privateEscrow, c.directEscrow, c.recurringEscrow, offset, limit
        );
    }

    function getWalletHistoryPageFromContracts(
        address account,
        address standardEscrow,
        address privateEscrow,
        address directEscrow,
        address recurringEscrow,
        uint256 offset,
        uint256 limit
    ) public view returns (HistoryItem[] memory items, uint256 nextOffset) {
        Lists.Row[] memory rows;
        (rows, nextOffset) = Lists.page(
            Lists.ofWallet(account, [standardEscrow, privateEscrow, directEscrow, recurringEscrow]), offset, limit
        );
        items = new HistoryItem[](rows.length);
        for (uint256 i; i < rows.length; i++) {
            DeskItem memory item = rows[i].item;
            items[i] = HistoryItem(
                item.contractAddress,
                item.localId,
                item.kind,
                uint8(rows[i].index),
                Lists.counterparty(rows[i]),
                item.status,
                item.lastActivityBlock,
                offset + i + 1,
                item.hiddenAmount ? 1 : 0
            );
        }
    }
}
