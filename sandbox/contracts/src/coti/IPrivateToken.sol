// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import {gtUint256} from "./Mpc.sol";

/// What other contracts call on a 256-bit private token. Every failure is a revert.
interface IPrivateToken {
    function transferGT(address to, gtUint256 value) external;
    function transferFromGT(address from, address to, gtUint256 value) external;
    function transfer(address to, uint256 value) external;
    function transferFrom(address from, address to, uint256 value) external;
    function mint(address to, uint256 value) external;
    function burn(uint256 value) external;
    function setAccountEncryptionAddress(address offBoardAddress) external returns (bool);
    function accountEncryptionAddress(address account) external view returns (address);
}
