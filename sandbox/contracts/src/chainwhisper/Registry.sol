// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Protocol.sol";

contract Registry is Versioned {
    address public owner;
    Contracts private contracts;

    event ContractsUpdated(
        address indexed updater,
        address standardEscrow,
        address privateEscrow,
        address directEscrow,
        address recurringEscrow,
        address reader,
        address historyReader
    );

    constructor(address firstOwner, Contracts memory first) {
        owner = firstOwner;
        contracts = first;
    }

    function getContracts() external view returns (Contracts memory) {
        return contracts;
    }

    function setContracts(Contracts calldata next) external {
        require(msg.sender == owner, NotAllowed());
        contracts = next;
        emit ContractsUpdated(
            msg.sender,
            next.standardEscrow,
            next.privateEscrow,
            next.directEscrow,
            next.recurringEscrow,
            next.reader,
            next.historyReader
        );
    }
}
