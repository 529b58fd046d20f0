// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Escrow.sol";

/// Pages through lists of several escrows as if they were one, at a cost that depends on the page alone.
library Lists {
    struct Source {
        Escrow escrow;
        Index index;
        bytes32 key;
    }

    struct Row {
        DeskItem item;
        Index index;
    }

    /// Returns a wallet's lists as maker, recipient and filler, so one order can appear twice.
    function ofWallet(address account, address[4] memory escrows) internal pure returns (Source[] memory sources) {
        sources = new Source[](12);
        for (uint256 i; i < sources.length; i++) {
            sources[i] = Source(Escrow(escrows[i / 3]), Index(uint256(Index.Maker) + i % 3), keyOf(account));
        }
    }

    /// A source with no escrow is empty.
    function page(Source[] memory sources, uint256 offset, uint256 limit)
        internal
        view
        returns (Row[] memory rows, uint256 nextOffset)
    {
        uint256[] memory lengths = new uint256[](sources.length);
        uint256 total;
        for (uint256 i; i < sources.length; i++) {
            if (address(sources[i].escrow) == address(0)) continue;
            lengths[i] = sources[i].escrow.listLength(sources[i].index, sources[i].key);
            total += lengths[i];
        }

        uint256 size;
        (size, nextOffset) = pageOf(total, offset, limit);
        rows = new Row[](size);
        uint256 current;
        uint256 position = offset;
        for (uint256 i; i < size; i++) {
            while (position >= lengths[current]) position -= lengths[current++];
            Source memory source = sources[current];
            rows[i] = Row(source.escrow.listItem(source.index, source.key, position++), source.index);
        }
    }

    /// Returns the other party to a row of a wallet's lists, which is zero for a maker with no taker.
    function counterparty(Row memory row) internal pure returns (address) {
        return row.index == Index.Maker ? row.item.taker : row.item.maker;
    }
}
